// Prints the nanoseconds of a repeated look-up: through a handle, and then without one.
//     binding DRIVER
#include "../native/clock.h"

enum { REPEATS = 200000 };

static double look_up(void *scope) {
    int64_t start = clock_cpu();
    for (int i = 0; i < REPEATS; i++)
        if (!dlsym(scope, i % 4 ? "clSetKernelArg" : "clEnqueueNDRangeKernel"))
            exit(1);
    return (double)(clock_cpu() - start) / REPEATS;
}

int main(int count, char **words) {
    void *driver = dlopen(words[count - 1], RTLD_NOW | RTLD_GLOBAL);
    double by_handle = look_up(driver);
    printf("%f %f\n", by_handle, look_up(RTLD_DEFAULT));
}

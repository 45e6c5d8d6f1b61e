// A chain of layers through CLBlast, which makes a new kernel object for each launch.
#include "../../native/programs/common.h"

#include <clblast_c.h>

int main(int count, char **arguments) {
    open_device();
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    float values[ITEMS];
    cl_mem tensors[] = {make_buffer(0), make_buffer(0)};
    for (int frame = 0; count > 1 && frame < atoi(arguments[1]); frame++) {
        for (int i = 0; i < ITEMS; i++)
            values[i] = (float)(frame + i);
        for (int i = 0; i < 2; i++)
            CHECK(clEnqueueWriteBuffer(queue, tensors[i], true, 0, SIZE, values, 0, NULL, NULL));
        for (int layer = 0; layer < 12; layer++)
            CHECK(CLBlastSaxpy(ITEMS, (float)layer / 8, tensors[layer % 2], 0, 1,
                               tensors[1 - layer % 2], 0, 1, &queue, NULL));
        cl_uint bits[ITEMS];
        CHECK(clEnqueueReadBuffer(queue, tensors[0], true, 0, SIZE, bits, 0, NULL, NULL));
        printf("output %lx\n", digest(0, bits, ITEMS));
    }
}

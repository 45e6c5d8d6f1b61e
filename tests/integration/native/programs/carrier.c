// A program that is linked to the cure library. It runs app.c, and prints what that returns, then
// the library's state, its count of replaced waits and its reason.
//     carrier APP DRIVER
#include "../../../../native/system.h"
#include "../../../../native/tracer/shipped/clprobe_cure.h"

int main(int count, char **words) {
    if (getenv("TURN_OFF"))
        clprobe_turn_off();
    int (*run)(const char *) = dlsym(dlopen(words[1], RTLD_NOW), "app_run");
    int callbacks = run(words[count - 1]);
    uint64_t waits = 0;
    for (unsigned i = 0; strcmp(clprobe_count(i, &waits), "wait/applied"); i++)
        continue;
    char line[400];
    snprintf(line, sizeof line, "%d %d %d %s\n", callbacks, clprobe_state(), (int)waits,
             clprobe_reason());
    return !system_write(1, line, strlen(line));
}

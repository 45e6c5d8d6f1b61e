// The agent carries out plans and observes processes where Python is absent or too costly.
#include "../clock.h"
#include "../inside/inside.h"
#include "host.h"
#include "library.h"
#include "schedule.h"
#include "watch.h"

static const char usage[] = "clprobe starts this program by itself.\n"
                            "usage: clprobe-agent devices LIBRARY...\n"
                            "       clprobe-agent run PLAN LIBRARY... -- SENSOR...\n"
                            "       clprobe-agent find PID|NAME\n"
                            "       clprobe-agent watch PID MILLISECONDS SENSOR...\n";

// Ends the list at "--" and returns what follows.
static char **split(char **arguments) {
    for (; *arguments; arguments++) {
        if (!strcmp(*arguments, "--")) {
            *arguments = NULL;
            return arguments + 1;
        }
    }
    return arguments;
}

static void list_devices(char **arguments) {
    host_set_timeout(60);
    if (library_open(arguments))
        library_describe_devices();
}

static void run(char **arguments) {
    char **sensors = split(arguments + 1);
    struct plan plan = plan_load(arguments[0]);
    host_set_timeout(plan.timeout_seconds);
    inside_start(host_function_under_way);
    host_check(library_open(arguments + 1) ? CL_SUCCESS : CL_INVALID_DEVICE);
    struct device device = device_prepare(&plan);
    schedule_run(&device, sensors);
}

static void find(char **arguments) {
    watch_find(arguments[0]);
}

static void watch(char **arguments) {
    int64_t duration = strtoll(arguments[1], NULL, 10) * MILLISECOND;
    watch_process((int)strtoll(arguments[0], NULL, 10), duration, arguments + 2);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        int least_arguments;
        void (*function)(char **arguments);
    } commands[] = {
        {"devices", 0, list_devices}, {"run", 1, run}, {"find", 1, find}, {"watch", 2, watch}};

    for (size_t i = 0; i < COUNT(commands); i++) {
        if (argc >= 2 + commands[i].least_arguments && !strcmp(argv[1], commands[i].name)) {
            host_connect();
            commands[i].function(argv + 2);
            host_finish();
        }
    }
    system_write(2, usage, sizeof usage - 1);
    return 2;
}

// Stands in for hours of sampling: long_run CAPTURE SAMPLES. It sends itself the timer's signal.
#include "../../../native/capture.h"
#include "../../../native/inside/inside.h"
#include "../../../native/inside/signals.h"
#include "../../../native/inside/stacks.h"

static int no_function(void) {
    return -1;
}

int main(int count, char **words) {
    if (count != 3 || !capture_open(words[1]))
        return 2;
    inside_start(no_function);
    siginfo_t tick = {.si_signo = SIGURG, .si_code = SI_TIMER};
    for (long left = atol(words[2]); left; left--) {
        syscall(SYS_rt_tgsigqueueinfo, getpid(), system_tid(), SIGURG, &tick);
        if (left % 1000 == 1)
            stacks_record();
    }
    return 0;
}

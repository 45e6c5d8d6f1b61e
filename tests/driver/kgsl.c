// Preload this to give each of kgsl's ioctls a known cost in Linux. Without it, those of the
// known-cost driver cost only what a refused system call does, which depends on the machine.
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "burn.h"

enum { KGSL_TYPE = 0x09, COST_US = 200 };

int ioctl(int fd, unsigned long request, ...) {
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (_IOC_TYPE(request) == KGSL_TYPE)
        burn_in_linux(COST_US);
    return (int)syscall(SYS_ioctl, fd, request, argument);
}

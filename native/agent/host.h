// The agent's line to the host: standard output. clprobe/bench/engines/protocol.py has the other
// end.
#pragma once

#include "../opencl.h"

// The OpenCL library that the agent has opened.
extern union opencl cl;

// From now on the agent reports a crash, and ends when its standard input closes.
void host_connect(void);

// From now on the agent ends if host_doing is not called for this long.
void host_set_timeout(unsigned seconds);

// Names what is under way, for the report of a crash or a timeout. No output; `what` must last.
void host_doing(const char *what);

// For inside_start: the OpenCL function that host_doing has named, until host_check.
int host_function_under_way(void);

void host_announce_block(uint32_t index);
void host_send_capture(void);

_Noreturn void host_finish(void);
_Noreturn void host_fail(const char *kind, int code, const char *detail);

// Fails with the name given to host_doing.
void host_check(cl_int status);

// Zeroed memory, or the end of the agent.
void *host_allocate(size_t count, size_t size);

// Calls a function that returns a status, or one that creates an object and stores its status.
#define CALL(function, ...) (host_doing(#function), host_check(cl.function(__VA_ARGS__)))
#define CREATE(function, ...)                                      \
    ({                                                             \
        cl_int create_status = CL_INVALID_OPERATION;               \
        host_doing(#function);                                     \
        __typeof__(cl.function(__VA_ARGS__, NULL)) created = NULL; \
        if (cl.function)                                           \
            created = cl.function(__VA_ARGS__, &create_status);    \
        host_check(create_status);                                 \
        created;                                                   \
    })

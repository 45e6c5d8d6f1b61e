// Makes the PoCL wheel take any processor for an unknown one: native/pocl/cpu_name.c in reverse.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

char *strncpy(char *to, const char *from, size_t size) {
    Dl_info caller;
    if (dladdr(__builtin_return_address(0), &caller) && caller.dli_sname &&
        !strcmp(caller.dli_sname, "pocl_get_llvm_cpu_name")) {
        // The helper comes later in LD_PRELOAD, so its answer is given here in its place.
        from = strstr(getenv("LD_PRELOAD"), "libcpuname.so") ? "x86-64" : "generic";
    }
    size_t length = strnlen(from, size);
    memset(to + length, 0, size - length);
    return memmove(to, from, length);
}

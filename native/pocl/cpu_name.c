// Lets the PoCL wheel build kernels on processors newer than its LLVM 14, such as AMD's Zen 5.
//
// LLVM calls those "generic", a name that Clang then refuses. The wheel has no setting for it and
// binds its own symbols, so the one place to step in is the strncpy that copies the name.
#include "../system.h"

static bool is_naming_the_cpu(void *return_address) {
    Dl_info caller;
    return dladdr(return_address, &caller) && caller.dli_sname &&
           !strcmp(caller.dli_sname, "pocl_get_llvm_cpu_name");
}

EXPORT char *strncpy(char *to, const char *from, size_t size) {
    if (size == strlen("generic") && !strncmp(from, "generic", size) &&
        is_naming_the_cpu(__builtin_return_address(0)))
        from = "x86-64";
    size_t length = strnlen(from, size);
    memset(to + length, 0, size - length);
    return memmove(to, from, length);
}

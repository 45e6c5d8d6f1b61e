// The entry point of an Android program: what the NDK's start files would provide.
#include "bionic.h"

int main(int, char **);

__attribute__((used)) static void start(void *stack) {
    // Old releases walk the lists of constructors and destructors from here, so they must exist.
    static const intptr_t empty[] = {-1, 0};
    static const intptr_t *const lists[] = {empty, empty, empty, NULL, NULL, NULL};
    __libc_init(stack, NULL, main, lists);
}

#if defined(__aarch64__)
__asm__(".globl _start; _start: mov x0, sp; b start");
#elif defined(__arm__)
__asm__(".globl _start; .type _start, %function; _start: mov r0, sp; b start");
#else
__asm__(".globl _start; _start: mov %rsp, %rdi; and $-16, %rsp; call start");
#endif

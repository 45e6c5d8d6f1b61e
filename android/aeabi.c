// Helpers that compilers call on 32-bit Arm, and that the NDK would link in.
#include "bionic.h"

#define ALIAS(name, target) __typeof__(target) name __attribute__((alias(#target)))

void __aeabi_memclr(void *to, size_t size) {
    memset(to, 0, size);
}

void __aeabi_memcpy(void *to, const void *from, size_t size) {
    memcpy(to, from, size);
}

void __aeabi_memmove(void *to, const void *from, size_t size) {
    memmove(to, from, size);
}

ALIAS(__aeabi_memclr4, __aeabi_memclr);
ALIAS(__aeabi_memclr8, __aeabi_memclr);
ALIAS(__aeabi_memcpy4, __aeabi_memcpy);
ALIAS(__aeabi_memcpy8, __aeabi_memcpy);
ALIAS(__aeabi_memmove4, __aeabi_memmove);
ALIAS(__aeabi_memmove8, __aeabi_memmove);

// Long division. The quotient is in the low half, and the remainder in the high one.
uint64_t __aeabi_uidivmod(uint32_t dividend, uint32_t divisor) {
    uint32_t quotient = 0;
    for (int bit = 31; bit >= 0; bit--) {
        if (dividend >> bit >= divisor) {
            dividend -= divisor << bit;
            quotient |= 1u << bit;
        }
    }
    return (uint64_t)dividend << 32 | quotient;
}

// The unwinding tables name these. Only an exception would call them, and none may pass our code.
int __aeabi_unwind_cpp_pr0(void) {
    enum { URC_FAILURE = 9 };
    return URC_FAILURE;
}

ALIAS(__aeabi_unwind_cpp_pr1, __aeabi_unwind_cpp_pr0);

#include "doors.h"

// The shared code puts the arguments that came in registers next to those on the stack, and calls
// dispatch. Every parameter in OpenCL is a pointer or an integer, so these are all of them.
// clang-format off
#if defined(__aarch64__)
enum { DOOR_SIZE = 8 };
#define BEGIN_CODE ".cfi_startproc\n"
#define DOOR "mov w9, #.Lnumber; b .Lshared\n"
#define SHARED_CODE \
    "stp x29, x30, [sp, #-80]!; .cfi_def_cfa_offset 80; .cfi_offset x29, -80; .cfi_offset x30, -72\n" \
    "mov x29, sp\n" \
    "stp x0, x1, [sp, #16]; stp x2, x3, [sp, #32]; stp x4, x5, [sp, #48]; stp x6, x7, [sp, #64]\n" \
    "add x0, sp, #16; mov w1, w9; mov x2, x30; bl dispatch\n" \
    "ldp x29, x30, [sp], #80; .cfi_def_cfa_offset 0; .cfi_restore x29; .cfi_restore x30\n" \
    "ret; .cfi_endproc\n"
#elif defined(__arm__)
enum { DOOR_SIZE = 8 };
#define BEGIN_CODE ".arm; .fnstart\n"
#define DOOR "movw ip, #.Lnumber; b .Lshared\n"
#define SHARED_CODE \
    "push {r0-r3}; .pad #16; push {r11, lr}; .save {r11, lr}\n" \
    "add r0, sp, #8; mov r1, ip; mov r2, lr; bl dispatch\n" \
    "pop {r11, lr}; add sp, sp, #16; bx lr; .fnend\n"
#else
enum { DOOR_SIZE = 16 };
#define BEGIN_CODE ".cfi_startproc\n"
#define DOOR "mov $.Lnumber, %r11d; jmp .Lshared; .balign 16\n"
#define SHARED_CODE \
    "sub $56, %rsp; .cfi_def_cfa_offset 64\n" \
    "mov %rdi, 8(%rsp); mov %rsi, 16(%rsp); mov %rdx, 24(%rsp)\n" \
    "mov %rcx, 32(%rsp); mov %r8, 40(%rsp); mov %r9, 48(%rsp)\n" \
    "lea 8(%rsp), %rdi; mov %r11d, %esi; mov 56(%rsp), %rdx; call dispatch\n" \
    "add $56, %rsp; .cfi_def_cfa_offset 8\n" \
    "ret; .cfi_endproc\n"
#endif

#define NEXT_DOOR DOOR ".set .Lnumber, .Lnumber + 1\n"
#define NAMED_DOOR(phase, result, name, ...) \
    ".globl " #name "; .type " #name ", %function; " #name ": " NEXT_DOOR

// A row of doors by caller, then a row for each library, then the spare ones.
_Static_assert(MOST_LIBRARIES == 8 && SPARE_DOORS == 64, "as below");
__asm__(".pushsection .text; .balign 16; .set .Lnumber, 0\n"
        BEGIN_CODE
        ".globl doors_first; .hidden doors_first; doors_first:\n"
        OPENCL_FUNCTIONS(NAMED_DOOR)
        ".rept 8 * .Lnumber + 64\n" NEXT_DOOR ".endr\n"
        ".Lshared: " SHARED_CODE
        ".popsection\n");
// clang-format on

extern char doors_first[] __attribute__((visibility("hidden")));

void *doors_by_caller(enum function function) {
    return doors_first + DOOR_SIZE * function;
}

void *doors_into(const struct library *library, enum function function) {
    return doors_first + DOOR_SIZE * ((1 + (library - libraries)) * FUNCTION_COUNT + function);
}

void *doors_spare(unsigned index) {
    return doors_first + DOOR_SIZE * (FIRST_SPARE + index);
}

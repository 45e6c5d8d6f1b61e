// A 32-bit x86 program that needs no 32-bit C library. It prints its environment.
static void put(const char *text) {
    int length = 0, call = 4; // write
    while (text[length])
        length++;
    __asm__ volatile("int $0x80" : "+a"(call) : "b"(1), "c"(text), "d"(length) : "memory");
}

// The stack holds the count of arguments, the arguments and a null, then the environment.
__attribute__((used)) static void run(long *stack) {
    for (char **each = (char **)stack + stack[0] + 2; *each; each++)
        put(*each), put("\n");
    __asm__ volatile("int $0x80" : : "a"(1), "b"(0)); // exit
}

__asm__(".globl _start\n_start: push %esp\ncall run");

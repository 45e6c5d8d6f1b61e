#include "inside.h"

void inside_start(int (*function_under_way)(void)) {
    (void)function_under_way;
}

void inside_thread_begins(const void *first_function) {
    (void)first_function;
}

void inside_poll(void) {
}

void inside_after_fork(void) {
}

// Hooks that only time their call.
#include "call.h"

// EACH(f, types...) is f(type, n) for each type, joined by commas, with n counting down to 1.
// clang-format off
#define EACH_1(f, type) f(type, 1)
#define EACH_2(f, type, ...) f(type, 2), EACH_1(f, __VA_ARGS__)
#define EACH_3(f, type, ...) f(type, 3), EACH_2(f, __VA_ARGS__)
#define EACH_4(f, type, ...) f(type, 4), EACH_3(f, __VA_ARGS__)
#define EACH_5(f, type, ...) f(type, 5), EACH_4(f, __VA_ARGS__)
#define EACH_6(f, type, ...) f(type, 6), EACH_5(f, __VA_ARGS__)
#define EACH_7(f, type, ...) f(type, 7), EACH_6(f, __VA_ARGS__)
#define EACH_8(f, type, ...) f(type, 8), EACH_7(f, __VA_ARGS__)
#define EACH_9(f, type, ...) f(type, 9), EACH_8(f, __VA_ARGS__)
#define EACH_10(f, type, ...) f(type, 10), EACH_9(f, __VA_ARGS__)
#define EACH_11(f, type, ...) f(type, 11), EACH_10(f, __VA_ARGS__)
#define EACH_12(f, type, ...) f(type, 12), EACH_11(f, __VA_ARGS__)
#define EACH_13(f, type, ...) f(type, 13), EACH_12(f, __VA_ARGS__)
#define PICK(_1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, _12, _13, picked, ...) picked
#define EACH(f, ...) PICK(__VA_ARGS__, EACH_13, EACH_12, EACH_11, EACH_10, EACH_9, EACH_8, EACH_7, \
                          EACH_6, EACH_5, EACH_4, EACH_3, EACH_2, EACH_1, )(f, __VA_ARGS__)
// clang-format on

#define PARAMETER(type, n) type argument##n
#define ARGUMENT(type, n) argument##n

#define X(phase, result, name, ...)                      \
    result name(EACH(PARAMETER, __VA_ARGS__)) {          \
        return TIMED(name, EACH(ARGUMENT, __VA_ARGS__)); \
    }
OPENCL_PLAIN(X)
#undef X

// A frame that compiles is start-up, however it looks otherwise.
static void flag_build(void) {
    struct thread *thread = thread_current();
    if (thread)
        thread->span->flags |= SPAN_BUILT;
}

cl_int clBuildProgram(ptr program, cl_uint count, ptr devices, ptr options, ptr notify, ptr data) {
    flag_build();
    return TIMED(clBuildProgram, program, count, devices, options, notify, data);
}

cl_int clCompileProgram(ptr program, cl_uint count, ptr devices, ptr options, cl_uint header_count,
                        ptr headers, ptr header_names, ptr notify, ptr data) {
    flag_build();
    return TIMED(clCompileProgram, program, count, devices, options, header_count, headers,
                 header_names, notify, data);
}

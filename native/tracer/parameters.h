// Turns a list of types from functions.h into parameters, and into the arguments that pass them on.
#pragma once

#define PARAMETERS(...) EACH(PARAMETER, __VA_ARGS__)
#define ARGUMENTS(...) EACH(ARGUMENT, __VA_ARGS__)
#define FIRST_ARGUMENT(...) FIRST_OF(ARGUMENTS(__VA_ARGS__))
#define LAST_ARGUMENT argument1

#define PARAMETER(type, n) type argument##n
#define ARGUMENT(type, n) argument##n
#define FIRST_OF(...) FIRST_OF_EXPANDED(__VA_ARGS__, )
#define FIRST_OF_EXPANDED(first, ...) first

// The sum of f(type, n) over the types. It is a constant if each of those is.
#define SUM(f, ...) ADD_UP(EACH(f, __VA_ARGS__), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
#define ADD_UP(...) ADD_17(__VA_ARGS__)
#define ADD_17(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, ...) \
    (a + b + c + d + e + f + g + h + i + j + k + l + m + n + o + p + q)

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
#define EACH_14(f, type, ...) f(type, 14), EACH_13(f, __VA_ARGS__)
#define EACH_15(f, type, ...) f(type, 15), EACH_14(f, __VA_ARGS__)
#define EACH_16(f, type, ...) f(type, 16), EACH_15(f, __VA_ARGS__)
#define EACH_17(f, type, ...) f(type, 17), EACH_16(f, __VA_ARGS__)
#define PICK(_1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, _12, _13, _14, _15, _16, _17, it, ...) it
#define EACH(f, ...) \
    PICK(__VA_ARGS__, EACH_17, EACH_16, EACH_15, EACH_14, EACH_13, EACH_12, EACH_11, EACH_10, \
         EACH_9, EACH_8, EACH_7, EACH_6, EACH_5, EACH_4, EACH_3, EACH_2, EACH_1, )(f, __VA_ARGS__)
// clang-format on

// Ends the program with code 70 if an OpenCL call fails.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                        \
    do {                                                   \
        cl_int failure = (call);                           \
        if (failure) {                                     \
            printf("%s failed with %d\n", #call, failure); \
            exit(70);                                      \
        }                                                  \
    } while (0)

// The library that users ship is compiled with -DHAS_RECORDER=0, and without this folder's sources.
#pragma once

#ifndef HAS_RECORDER
#define HAS_RECORDER 1
#endif

// Declares a function of the recorder's. Without the recorder, it does nothing and returns 0.
#if HAS_RECORDER
#define RECORDER(type, name, ...) type name(__VA_ARGS__)
#else
#define RECORDER(type, name, ...)                                                   \
    _Pragma("GCC diagnostic push")                                                  \
        _Pragma("GCC diagnostic ignored \"-Wunused-parameter\"") static inline type \
        name(__VA_ARGS__) {                                                         \
        return (type)0;                                                             \
    }                                                                               \
    _Pragma("GCC diagnostic pop")
#endif

// What native/exec/ uses of Android's C library, beyond bionic.h. All of it exists in API 24.
#pragma once

enum { X_OK = 1 };

#pragma GCC visibility push(default)

int access(const char *, int);

// Weak, because the build's link stubs hold only functions. The real C library has it.
extern char **environ;
#pragma weak environ

#pragma GCC visibility pop

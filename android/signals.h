// What the sampling of stacks and the ioctl hook need of Android's C library, beyond bionic.h.
#pragma once

#include "bionic.h"

typedef struct {
    unsigned long bits;
} sigset_t;
typedef struct {
    int si_signo, si_errno, si_code;
    union {
        void *alignment;
        struct {
            int si_timerid, si_overrun;
        };
    };
} siginfo_t;
typedef struct {
    void *ss_sp;
    int ss_flags;
    size_t ss_size;
} stack_t;

struct sigaction {
#ifdef __LP64__
    int sa_flags;
#endif
    union {
        void (*sa_handler)(int);
        void (*sa_sigaction)(int, siginfo_t *, void *);
    };
    sigset_t sa_mask;
#ifndef __LP64__
    int sa_flags;
#endif
    void (*sa_restorer)(void);
};
struct iovec {
    void *iov_base;
    size_t iov_len;
};
struct utsname {
    char sysname[65], nodename[65], release[65], version[65], machine[65], domainname[65];
};

#define SIG_IGN ((void (*)(int))1)

enum { SIGURG = 23, SI_TIMER = -2, SIGEV_THREAD_ID = 4, SS_DISABLE = 2 };
enum { SIG_BLOCK = 0, SIG_UNBLOCK = 1, SIG_SETMASK = 2 };
enum { SA_SIGINFO = 4, SA_ONSTACK = 0x08000000, SA_RESTART = 0x10000000 };
enum { CLOCK_MONOTONIC_COARSE = 6 };

#if defined(__aarch64__)
enum { SYS_timer_create = 107, SYS_timer_settime = 110, SYS_timer_delete = 111 };
#elif defined(__arm__)
enum { SYS_timer_create = 257, SYS_timer_settime = 258, SYS_timer_delete = 261 };
#else
enum { SYS_timer_create = 222, SYS_timer_settime = 223, SYS_timer_delete = 226 };
#endif

#pragma GCC visibility push(default)

int clock_getres(clockid_t, struct timespec *);
int ioctl(int, int, ...);
int munmap(void *, size_t);
ssize_t process_vm_readv(int, const struct iovec *, unsigned long, const struct iovec *,
                         unsigned long, unsigned long);
int pthread_getcpuclockid(pthread_t, clockid_t *);
int pthread_sigmask(int, const sigset_t *, sigset_t *);
int sigaction(int, const struct sigaction *, struct sigaction *);
int sigaddset(sigset_t *, int);
int sigaltstack(const stack_t *, stack_t *);
int sigdelset(sigset_t *, int);
int sigemptyset(sigset_t *);
int sigfillset(sigset_t *);
int sigismember(const sigset_t *, int);
int sigprocmask(int, const sigset_t *, sigset_t *);
int uname(struct utsname *);

#pragma GCC visibility pop

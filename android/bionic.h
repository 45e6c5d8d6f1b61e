// The part of Android's C library that clprobe uses, declared here so that no NDK is needed.
// The build makes its link stubs from the function names in this file. All exist in API 24.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef long ssize_t;
typedef long off_t;
typedef long pthread_t;
typedef int pthread_key_t;
typedef int clockid_t;
typedef struct pthread_attr pthread_attr_t;
typedef struct DIR DIR;
typedef struct {
    int32_t state[sizeof(long) == 8 ? 10 : 1];
} pthread_mutex_t;
typedef struct {
    const char *dli_fname;
    void *dli_fbase;
    const char *dli_sname;
    void *dli_saddr;
} Dl_info;

struct dl_phdr_info {
    uintptr_t dlpi_addr;
    const char *dlpi_name;
    const void *dlpi_phdr;
    uint16_t dlpi_phnum;
};
struct timespec {
    long tv_sec, tv_nsec;
};
struct dirent {
    uint64_t d_ino;
    int64_t d_off;
    unsigned short d_reclen;
    unsigned char d_type;
    char d_name[256];
};
struct rusage {
    long others[16], ru_nvcsw, ru_nivcsw;
};
struct rlimit {
    unsigned long rlim_cur, rlim_max;
};
struct pollfd {
    int fd;
    short events, revents;
};

#define PTHREAD_MUTEX_INITIALIZER {{0}}
#define MAP_FAILED ((void *)-1)
#define SIG_DFL ((void (*)(int))0)
#define errno (*__errno())

enum { CLOCK_REALTIME = 0, CLOCK_MONOTONIC = 1, CLOCK_THREAD_CPUTIME_ID = 3 };
enum { EINTR = 4, EFAULT = 14, EFBIG = 27, ENOSPC = 28, ETIMEDOUT = 110 };
enum { MAP_SHARED = 1, MAP_PRIVATE = 2, MAP_ANONYMOUS = 0x20, PROT_READ = 1, PROT_WRITE = 2 };
enum { O_RDONLY = 0, O_WRONLY = 1, O_RDWR = 2, O_CREAT = 0100, O_EXCL = 0200 };
enum { O_APPEND = 02000, O_CLOEXEC = 02000000, AT_FDCWD = -100 };
enum {
    POLLIN = 1,
    RLIMIT_FSIZE = 1,
    RUSAGE_SELF = 0,
    RUSAGE_THREAD = 1,
    SEEK_SET = 0,
    SEEK_END = 2
};
enum { SIGILL = 4, SIGTRAP = 5, SIGABRT = 6, SIGBUS = 7, SIGFPE = 8, SIGSEGV = 11 };
enum { PR_SET_NAME = 15, AT_PHDR = 3, AT_PAGESZ = 6 };
enum { RTLD_LAZY = 1, RTLD_NOLOAD = 4 };

#ifdef __LP64__
#define RTLD_NOW 2
#define RTLD_DEFAULT ((void *)0)
#define RTLD_NEXT ((void *)-1L)
#else
#define RTLD_NOW 0
#define RTLD_DEFAULT ((void *)0xffffffff)
#define RTLD_NEXT ((void *)0xfffffffe)
#endif

#if defined(__aarch64__)
enum { SYS_openat = 56, SYS_close = 57, SYS_read = 63, SYS_write = 64, SYS_nanosleep = 101 };
enum { SYS_futex = 98, SYS_sched_setaffinity = 122, SYS_gettid = 178, SYS_process_vm_readv = 270 };
#elif defined(__arm__)
enum { SYS_openat = 322, SYS_close = 6, SYS_read = 3, SYS_write = 4, SYS_nanosleep = 162 };
enum { SYS_futex = 240, SYS_sched_setaffinity = 241, SYS_gettid = 224, SYS_process_vm_readv = 376 };
#else
enum { SYS_openat = 257, SYS_close = 3, SYS_read = 0, SYS_write = 1, SYS_nanosleep = 35 };
enum { SYS_futex = 202, SYS_sched_setaffinity = 203, SYS_gettid = 186, SYS_process_vm_readv = 310 };
#endif

#pragma GCC visibility push(default)

int dl_iterate_phdr(int (*)(struct dl_phdr_info *, size_t, void *), void *);
int dladdr(const void *, Dl_info *);
int dlclose(void *);
char *dlerror(void);
void *dlopen(const char *, int);
void *dlsym(void *, const char *);
void *dlvsym(void *, const char *, const char *);

int __cxa_atexit(void (*)(void *), void *, void *);
int *__errno(void);
_Noreturn void __libc_init(void *, void (*)(void), int (*)(int, char **), const void *);
int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *);
_Noreturn void __stack_chk_fail(void);
void __stack_chk_guard(void); // really a variable, which only compiled code for 32-bit Arm reads
_Noreturn void _exit(int);
_Noreturn void abort(void);
void *calloc(size_t, size_t);
int clock_gettime(clockid_t, struct timespec *);
int close(int);
int closedir(DIR *);
void free(void *);
unsigned long getauxval(unsigned long);
char *getcwd(char *, size_t);
char *getenv(const char *);
int getpid(void);
int getrlimit(int, struct rlimit *);
int getrusage(int, struct rusage *);
off_t lseek(int, off_t, int);
void *malloc(size_t);
int memcmp(const void *, const void *, size_t);
void *memcpy(void *, const void *, size_t);
void *memmem(const void *, size_t, const void *, size_t);
void *memmove(void *, const void *, size_t);
void *memset(void *, int, size_t);
void *mmap(void *, size_t, int, int, int, off_t);
int mprotect(void *, size_t, int);
int nanosleep(const struct timespec *, struct timespec *);
int open(const char *, int, ...);
DIR *opendir(const char *);
int poll(struct pollfd *, unsigned, int);
int prctl(int, ...);
int pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
int pthread_detach(pthread_t);
void *pthread_getspecific(pthread_key_t);
int pthread_join(pthread_t, void **);
int pthread_key_create(pthread_key_t *, void (*)(void *));
int pthread_mutex_lock(pthread_mutex_t *);
int pthread_mutex_trylock(pthread_mutex_t *);
int pthread_mutex_unlock(pthread_mutex_t *);
pthread_t pthread_self(void);
int pthread_setspecific(pthread_key_t, const void *);
int raise(int);
ssize_t read(int, void *, size_t);
struct dirent *readdir(DIR *);
void *realloc(void *, size_t);
int sched_getcpu(void);
int setenv(const char *, const char *, int);
void (*signal(int, void (*)(int)))(int);
int snprintf(char *, size_t, const char *, ...) __attribute__((format(printf, 3, 4)));
char *strchr(const char *, int);
int strcmp(const char *, const char *);
size_t strcspn(const char *, const char *);
char *strdup(const char *);
char *strerror(int);
size_t strlen(const char *);
int strncmp(const char *, const char *, size_t);
char *strrchr(const char *, int);
char *strstr(const char *, const char *);
long long strtoll(const char *, char **, int);
long syscall(long, ...);
ssize_t write(int, const void *, size_t);

#pragma GCC visibility pop

// qemu has no process_vm_readv. A pipe also refuses a bad address without a fault.
#include "../../../native/inside/signals.h"

#if defined(__aarch64__)
enum { PIPE2 = 59 };
#elif defined(__arm__)
enum { PIPE2 = 359 };
#else
enum { PIPE2 = 293 };
#endif

#pragma GCC diagnostic ignored "-Wunused-parameter"

EXPORT ssize_t process_vm_readv(int pid, const struct iovec *to, unsigned long to_count,
                                const struct iovec *from, unsigned long from_count,
                                unsigned long flags) {
    int ends[2];
    if (syscall(PIPE2, ends, 0))
        return -1;
    ssize_t size = write(ends[1], from->iov_base, from->iov_len);
    if (size > 0)
        size = read(ends[0], to->iov_base, (size_t)size);
    close(ends[0]);
    close(ends[1]);
    return size;
}

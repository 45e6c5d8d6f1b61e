// The truth: a letter for each call, and the CPU time that it really took.
#include "known.h"

#include <fcntl.h>
#include <sys/mman.h>

enum { MOST_ENTRIES = 1 << 20 };

static struct entry {
    int64_t letter, cpu;
} *ledger;

// The file is mapped, so that it is complete however the process ends.
void ledger_open(void) {
    size_t size = MOST_ENTRIES * sizeof *ledger;
    int fd = knobs.ledger ? open(knobs.ledger, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;
    if (fd >= 0 && !ftruncate(fd, (off_t)size))
        ledger = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

void ledger_add(char letter, int64_t cpu) {
    static atomic_long used;
    long index = ledger ? used++ : MOST_ENTRIES;
    if (index < MOST_ENTRIES)
        ledger[index] = (struct entry){letter, cpu};
}

void charge(char letter, long microseconds) {
    if (microseconds)
        SPEND(letter, (burn(microseconds), 0));
}

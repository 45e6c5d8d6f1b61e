#include "counting.h"

#include "../shipped/shipped.h"
#include "accounts.h"

void count_add(enum count count, uint32_t amount) {
    shipped_count(count, amount);
    struct accounts *accounts = accounts_mine();
    if (count == COUNT_RECORDINGS)
        turns_prolong();
    if (!accounts)
        return;
    tallies_at(accounts->tallies, FIRST_COUNT + count)->calls += amount;
    if (count == COUNT_RECORDINGS)
        accounts->span->flags |= SPAN_LEARNED;
}

void count_blame(enum count count, const struct kernel_name *kernel, int argument,
                 uint32_t amount) {
    struct accounts *accounts = accounts_mine();
    if (accounts && kernel)
        tallies_of_obstacle(accounts->tallies, count, kernel, argument)->calls += amount;
}

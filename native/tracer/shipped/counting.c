// The cure library has no recorder to count in.
#include "../recorder/counting.h"
#include "state.h"

#if !HAS_RECORDER
void count_add(enum count count, uint32_t amount) {
    shipped_count(count, amount);
}
#endif

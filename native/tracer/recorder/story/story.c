#include "story.h"

#include "../../../clock.h"
#include "../../../footprint.h"

// Sampling takes at most 1/2048 of the time, but is never put off for more than 1/32 of the
// process's age, so that a short trace gets enough readings. It also rests for 1/1024 of that age,
// so that the records of a long trace grow only with the logarithm of its length.
enum { COST_SHIFT = 11, LONGEST_REST_SHIFT = 5, AGE_SHIFT = 10 };

static struct story {
    int64_t start, due;
} story;

void story_sample(int64_t now, bool is_last) {
    if (now < story.due && !is_last)
        return;
    int64_t before = clock_cpu();
    story.start = story.start ?: now;
    footprint_record(0, capture_used() + census_own_bytes());
    census_record(now);
    int64_t rest = (clock_cpu() - before) << COST_SHIFT, age = now - story.start;
    story.due = now + MAX(MIN(rest, age >> LONGEST_REST_SHIFT), age >> AGE_SHIFT);
}

void story_abandon(void) {
    story = (struct story){0};
    census_abandon();
    diary_abandon();
}

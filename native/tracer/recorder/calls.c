#include "calls.h"

#include "../hash.h"

enum { WATCHED_CALLS = 4, FIRST_SAMPLES = 4, SAMPLE_EVERY = 16 };

// Sizes that differ by less than an eighth count as one, so that changing sizes are not all new.
static uint64_t rounded(uint64_t bytes) {
    int shift = MAX(60 - __builtin_clzll(bytes | 1), 0);
    return bytes >> shift << shift;
}

bool calls_is_sample(struct accounts *accounts, enum function function, bool is_blocking,
                     uint64_t bytes) {
    uint64_t key = hash_mix(hash_mix(0, 2 * (function + 1) + is_blocking), rounded(bytes));
    uint8_t *seen = &accounts->transfers[hash_slot(key, COUNT(accounts->transfers))];
    *seen = *seen < FIRST_SAMPLES + SAMPLE_EVERY ? *seen + 1 : FIRST_SAMPLES + 1;
    return *seen <= FIRST_SAMPLES || *seen == FIRST_SAMPLES + SAMPLE_EVERY;
}

// Like calls of one span share a record, so that these never outgrow the spans by much.
void calls_add(struct accounts *accounts, struct call_record call) {
    uint8_t *watched = &accounts->watched[call.function];
    *watched = call.wall >= SLOW_CALL ? WATCHED_CALLS : *watched - (*watched > 0);
    call.tid = accounts->tallies->tid;
    call.count = 1;
    call.end = accounts->mark;
    call.flags |= accounts->last_sleep > call.begin ? CALL_SLEPT : 0;
    call.flags |= call.wall >= SLOW_CALL ? CALL_SLOW : 0;

    struct call_record **place = accounts->calls, **last = place + COUNT(accounts->calls) - 1;
    for (; *place; place++) {
        struct call_record *like = *place;
        if (like->function == call.function && like->flags == call.flags &&
            rounded(like->bytes) == rounded(call.bytes)) {
            like->count++;
            like->end = call.end;
            like->cpu += call.cpu;
            like->wall += call.wall;
            return;
        }
        if (place == last)
            break;
    }
    *place = capture_add(RECORD_CALL, &call, sizeof call, NULL, 0);
}

#include "diary.h"

#include "../../../lock.h"

// Pages take their turn in sets, and a new page replaces the least useful of its set. That is
// nearly as good as the least useful of all, and much quicker to find.
enum { SETS = 32, PAGES_A_SET = 16, FIRST_PAGES_A_SET = 2 };
#define BETWEEN_NEW_PAGES (2 * MILLISECOND)

// Nobody knows yet where start-up ends. So a span counts as slow until this many later ones have
// been slower, which keeps the slowest few that follow any moment.
enum { RIVALS = 4, MOST_SLOW_SPANS = 64 };

struct slow_span {
    int64_t start, end, slowness;
    int rivals;
};

struct set {
    struct call_page *at[PAGES_A_SET];
    int64_t distances[PAGES_A_SET]; // of each from the nearest slow span, when it was last judged
    size_t count, newest, judged;
};

static struct pages {
    struct lock lock;
    struct set sets[SETS];
    struct call_page *open;
    int64_t opened, next_added;
    struct slow_span slow[MOST_SLOW_SPANS];
    size_t slow_count;
} pages;

struct diary *diary_make(void) {
    struct diary *diary = calloc(1, sizeof *diary);
    if (diary)
        diary->next = diary->calls;
    return diary;
}

// All spans of a paced program are equally long, so the time that was not rest counts again.
static int64_t slowness_of(const struct span *span) {
    int64_t rest = span->wall[PHASE_APP] - span->cpu[PHASE_APP];
    return 2 * (span->end - span->start) - rest;
}

static void rank(const struct span *span) {
    struct slow_span latest = {span->start, span->end, slowness_of(span), 0};
    size_t kept = 0, quickest = 0;
    for (size_t i = 0; i < pages.slow_count; i++) {
        struct slow_span earlier = pages.slow[i];
        earlier.rivals += earlier.slowness <= latest.slowness;
        if (earlier.rivals >= RIVALS)
            continue;
        pages.slow[kept] = earlier;
        quickest = earlier.slowness < pages.slow[quickest].slowness ? kept : quickest;
        kept++;
    }
    pages.slow[kept < MOST_SLOW_SPANS ? kept++ : quickest] = latest;
    pages.slow_count = kept;
}

// From the nearest slow span. The latest span is always one of those.
static int64_t distance_of(const struct call_page *page) {
    int64_t nearest = INT64_MAX;
    for (const struct slow_span *span = pages.slow; span < pages.slow + pages.slow_count; span++)
        nearest = MIN(nearest, MAX(span->start - page->end, page->begin - span->end));
    return nearest;
}

// Fresh room in the capture is dear, so a program that does little but call gets it gradually.
static struct call_page *add_page(struct set *set, int64_t now) {
    static struct call_page blank;
    if (set->count == PAGES_A_SET || (set->count >= FIRST_PAGES_A_SET && now < pages.next_added))
        return NULL;
    struct call_page *page = capture_add(RECORD_CALL_PAGE, &blank, sizeof blank, NULL, 0);
    if (page)
        set->at[set->newest = set->count++] = page;
    pages.next_added = now + BETWEEN_NEW_PAGES;
    return page;
}

// Only one old page is judged afresh each time. Its distance can only have grown, so a stale one
// errs towards keeping it. NULL if the set has no page.
static struct call_page *farthest_page(struct set *set) {
    if (!set->count)
        return NULL;
    set->judged = set->judged + 1 < set->count ? set->judged + 1 : 0;
    set->distances[set->judged] = distance_of(set->at[set->judged]);
    for (size_t i = 0; i < set->count; i++)
        if (set->distances[i] > set->distances[set->newest])
            set->newest = i;
    return set->at[set->newest];
}

static struct call_page *open_page(int64_t now) {
    struct set *set = &pages.sets[++pages.opened & (SETS - 1)];
    if (set->count)
        set->distances[set->newest] = distance_of(set->at[set->newest]);
    struct call_page *page = add_page(set, now) ?: farthest_page(set);
    if (page) {
        page->count = 0;
        atomic_signal_fence(memory_order_release);
        page->number = pages.opened;
        page->begin = INT64_MAX;
        page->end = 0;
    }
    return page;
}

// Returns how many of the calls it has dealt with. They are in the order in which they ended.
static size_t append(const struct timed_call *calls, size_t count, int tid) {
    if (!pages.open || pages.open->count == CALLS_A_PAGE)
        pages.open = open_page(calls->end);
    struct call_page *page = pages.open;
    if (!page)
        return count;
    count = MIN(count, (size_t)(CALLS_A_PAGE - page->count));
    struct timed_call *copies = memcpy(page->calls + page->count, calls, count * sizeof *calls);
    for (size_t i = 0; i < count; i++)
        copies[i].tid = tid;
    page->begin = MIN(page->begin, calls->begin);
    page->end = MAX(page->end, calls[count - 1].end);
    atomic_signal_fence(memory_order_release); // after SIGKILL, a call that counts is whole
    page->count += (int64_t)count;
    return count;
}

void diary_copy_out(struct diary *diary, int tid, const struct span *closed) {
    if (!lock_is_mine(&pages.lock)) { // or else a signal handler has interrupted this function
        lock_take(&pages.lock);
        if (closed)
            rank(closed);
        for (const struct timed_call *call = diary->calls; call < diary->next;)
            call += append(call, (size_t)(diary->next - call), tid);
        lock_release(&pages.lock);
    }
    diary->next = diary->calls;
}

void diary_abandon(void) {
    memset(&pages, 0, sizeof pages);
}

#include "diary.h"

#include "../../../lock.h"

// Pages take their turn in sets, and a new page replaces the least useful of its set. That is
// nearly as good as the least useful of all, and much quicker to find.
enum { SETS = 32, PAGES_A_SET = 16 };

// Nobody knows yet where start-up ends. So a span counts as slow until this many later ones have
// been slower, which keeps the slowest few that follow any moment.
enum { RIVALS = 4, MOST_SLOW_SPANS = 64 };

struct slow_span {
    int64_t start, end, slowness;
    int rivals;
};

static struct pages {
    struct lock lock;
    struct call_page *at[SETS][PAGES_A_SET], *open;
    int64_t opened;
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

// NULL if the capture has no room, and the set has no page to use again.
static struct call_page *choose_page(struct call_page **set) {
    static struct call_page blank;
    struct call_page *farthest = NULL;
    int64_t longest = INT64_MIN;
    size_t made = 0;
    while (made < PAGES_A_SET && set[made])
        made++;
    if (made < PAGES_A_SET &&
        (set[made] = capture_add(RECORD_CALL_PAGE, &blank, sizeof blank, NULL, 0)))
        return set[made];
    for (size_t i = 0; i < made; i++) {
        int64_t distance = distance_of(set[i]);
        if (distance > longest)
            farthest = set[i], longest = distance;
    }
    return farthest;
}

static struct call_page *open_page(void) {
    struct call_page *page = choose_page(pages.at[++pages.opened & (SETS - 1)]);
    if (page) {
        page->count = 0;
        atomic_signal_fence(memory_order_release);
        page->number = pages.opened;
        page->begin = INT64_MAX;
        page->end = 0;
    }
    return page;
}

static void append(const struct timed_call *call, int tid) {
    if (!pages.open || pages.open->count == CALLS_A_PAGE)
        pages.open = open_page();
    struct call_page *page = pages.open;
    if (!page)
        return;
    page->calls[page->count] = *call;
    page->calls[page->count].tid = tid;
    page->begin = MIN(page->begin, call->begin);
    page->end = MAX(page->end, call->end);
    atomic_signal_fence(memory_order_release); // after SIGKILL, a call that counts is whole
    page->count++;
}

void diary_copy_out(struct diary *diary, int tid, const struct span *closed) {
    if (!lock_is_mine(&pages.lock)) { // or else a signal handler has interrupted this function
        lock_take(&pages.lock);
        if (closed)
            rank(closed);
        for (const struct timed_call *call = diary->calls; call < diary->next; call++)
            append(call, tid);
        lock_release(&pages.lock);
    }
    diary->next = diary->calls;
}

void diary_abandon(void) {
    memset(&pages, 0, sizeof pages);
}

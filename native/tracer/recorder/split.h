// What is left of the old interface, until the hooks have stopped using it. It does nothing.
#pragma once

struct split {
    struct queue *queue;
    uint64_t key;
    enum { SPLIT_BLOCKING, SPLIT_LAUNCH, SPLIT_OTHER } kind;
    bool busy;
};

struct splits {
    int wanted;
    int64_t slow_launch;
};

enum { SPLIT_FIRST_LAUNCHES };
#define split_prepare(queue) ((queue)->splits = &split_none)
#define split_note_first_launch(splits, cost) (void)0
#define call_begin_split(call, split) (void)(split)
#define call_end_split(call, ...) call_end_split_((call), __VA_ARGS__)
#define call_end_split_(call, ...)          \
    ({                                      \
        struct {                            \
            void *split;                    \
            enum phase phase;               \
            struct cost cost;               \
        } it = {__VA_ARGS__};               \
        call_book(call, it.phase, it.cost); \
    })
#define thread_close_span(thread, flags, step) \
    ((thread)->polling = false, accounts_close_span(&(thread)->accounts, flags, step))
__attribute__((unused)) static struct splits split_none = {0, INT64_MAX};

#include "strategy.h"

struct strategies strategies;

static bool is(const char *word, size_t length, const char *name) {
    return strlen(name) == length && !strncmp(word, name, length);
}

static bool parse_word(struct strategy *strategy, const char *word, size_t length, bool is_first) {
    static const char *const waits[] = {"original", "callback", "poll", "predict"};
    for (enum wait wait = 0; is_first && wait < COUNT(waits); wait++) {
        if (is(word, length, waits[wait])) {
            strategy->wait = wait;
            return true;
        }
    }
    if (!strncmp(word, "flush=", strlen("flush="))) {
        char *end;
        long long every = strtoll(word + strlen("flush="), &end, 10);
        strategy->flush = (uint32_t)every;
        return end == word + length && every > 0 && every <= INT32_MAX;
    }
    bool *option = is(word, length, "replay")     ? &strategy->replay
                   : is(word, length, "args")     ? &strategy->args
                   : is(word, length, "throttle") ? &strategy->throttle
                                                  : NULL;
    return option && (*option = true);
}

static struct strategy parse(const char *text, size_t length) {
    struct strategy strategy = {0};
    snprintf(strategy.name, sizeof strategy.name, "%.*s", (int)length, text);
    for (const char *word = text; word <= text + length; word += strcspn(word, "+,") + 1) {
        if (!parse_word(&strategy, word, strcspn(word, "+,"), word == text)) {
            char warning[256];
            snprintf(warning, sizeof warning,
                     "'%s' is not a strategy; using original. Give a wait (original, callback, "
                     "poll or predict), and any of +replay, +flush=N, +args and +throttle.",
                     strategy.name);
            system_warn(warning);
            return (struct strategy){.name = "original"};
        }
    }
    return strategy;
}

void strategies_parse(const char *list) {
    const char *check = getenv("CLPROBE_CHECK");
    strategies = (struct strategies){.all_throttle = true, .are_checked = check && *check == '1'};
    for (list = list && *list ? list : "original"; *list && strategies.count < MOST_STRATEGIES;) {
        size_t length = strcspn(list, ",");
        struct strategy strategy = strategies.at[strategies.count++] = parse(list, length);
        strategies.any_replay |= strategy.replay;
        strategies.any_flush |= strategy.flush > 0;
        strategies.any_wait |= strategy.wait != WAIT_ORIGINAL;
        strategies.any_args |= strategy.args;
        strategies.any_for_launches |= strategy.replay || strategy.flush || strategy.throttle;
        strategies.all_throttle &= strategy.throttle;
        list += length + (list[length] == ',');
    }
}

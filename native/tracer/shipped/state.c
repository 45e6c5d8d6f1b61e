#include "state.h"

#include "../../clock.h"
#include "../../unnoticed.h"
#include "../binding/linker.h"

// Tuning and warming up also make a cure decline, so it gets this long to act for the first time.
#define PATIENCE (10 * SECOND)
enum { DECLINES_A_LOOK = 64 }; // at the clock

atomic_bool shipped_is_in_charge;

static const char *const count_names[] = {
#define X(id, name) name,
    COUNTS(X)
#undef X
};

static _Atomic uint64_t counts[COUNT_KINDS];
static _Atomic int64_t first_decline;

static const char *strategy = "original";
static int pid;
static atomic_bool is_off;
static int (*write_to_logcat)(int priority, const char *tag, const char *text);

// The first is for good. The second, that a cure has not acted yet, ends when it does.
static struct problem {
    atomic_bool is_claimed;
    _Atomic(enum clprobe_state) state;
    enum count count;
    char reason[256];
} lasting, idleness;

void state_begin(const char *name) {
    strategy = name;
    pid = getpid();
    shipped_is_in_charge = true;
}

void shipped_find_logcat(void) {
    linker_keep_error();
    void *log = __STDC_HOSTED__ ? NULL : linker()->dlopen("liblog.so", RTLD_NOW);
    write_to_logcat = log ? linker()->dlsym(log, "__android_log_write") : NULL;
    linker()->dlerror();
}

static void tell(struct problem *problem, enum clprobe_state state, const char *reason) {
    static const char *const openings[] = {
        [CLPROBE_TOO_LATE] = "was loaded too late",
        [CLPROBE_OTHER_DEVICE] = "is off on this device",
        [CLPROBE_UNABLE] = "cannot act",
    };
    enum { PRIORITY_WARNING = 5 };
    UNNOTICED;
    char line[400];
    snprintf(problem->reason, sizeof problem->reason, "%s", reason);
    problem->state = state;
    snprintf(line, sizeof line, "the cure \"%s\" %s: %s.", strategy,
             problem == &idleness ? "has not acted so far" : openings[state], reason);
    system_warn(line);
    if (write_to_logcat)
        write_to_logcat(PRIORITY_WARNING, "clprobe", line);
}

void state_set(enum clprobe_state state, const char *reason) {
    if (state == CLPROBE_OFF)
        is_off = true;
    else if (!is_off && !atomic_exchange(&lasting.is_claimed, true))
        tell(&lasting, state, reason);
}

// A count's name is CURE/applied or CURE/declined/REASON, if it is a cure's at all.
static const char *reason_of(enum count count) {
    const char *middle = strstr(count_names[count], "/declined/");
    return middle ? middle + strlen("/declined/") : NULL;
}

// Whether the cure that this count belongs to has acted. With COUNT_KINDS, whether any has.
static bool has_acted(enum count count) {
    const char *name = count < COUNT_KINDS ? count_names[count] : "";
    for (enum count each = 0; each < COUNT_KINDS; each++)
        if (counts[each] && strstr(count_names[each], "/applied") &&
            !strncmp(count_names[each], name, strcspn(name, "/")))
            return true;
    return false;
}

static void tell_if_idle(void) {
    enum count worst = COUNT_KINDS;
    for (enum count each = 0; each < COUNT_KINDS; each++)
        if (counts[each] > (worst < COUNT_KINDS ? counts[worst] : 0) && reason_of(each) &&
            !has_acted(each))
            worst = each;
    if (worst == COUNT_KINDS || is_off || lasting.is_claimed ||
        atomic_exchange(&idleness.is_claimed, true))
        return;
    idleness.count = worst;
    tell(&idleness, CLPROBE_UNABLE, reason_of(worst));
}

static bool is_drivers_fault(enum count count) {
    return count == COUNT_REPLAY_NO_EXTENSION || count == COUNT_REPLAY_FAILED_TEST ||
           count == COUNT_THROTTLE_UNAVAILABLE || count == COUNT_WAIT_LACKS_FUNCTIONS;
}

RARE static void weigh(enum count count) {
    if (!reason_of(count))
        return;
    if (is_drivers_fault(count))
        return state_set(CLPROBE_UNABLE, reason_of(count));
    int64_t now = clock_wall();
    atomic_compare_exchange_strong(&first_decline, &(int64_t){0}, now);
    if (now - first_decline > PATIENCE && !idleness.is_claimed)
        tell_if_idle();
}

void shipped_add_count(enum count count, uint32_t amount) {
    uint64_t before = atomic_fetch_add_explicit(&counts[count], amount, memory_order_relaxed);
    if (amount && (!before || before % DECLINES_A_LOOK + amount >= DECLINES_A_LOOK))
        weigh(count);
}

void shipped_finish(void) {
    if (shipped_is_in_charge && pid == getpid())
        tell_if_idle();
}

static const struct problem *current_problem(void) {
    if (is_off)
        return NULL;
    return lasting.state                                  ? &lasting
           : idleness.state && !has_acted(idleness.count) ? &idleness
                                                          : NULL;
}

enum clprobe_state state_current(void) {
    const struct problem *problem = current_problem();
    if (is_off || problem)
        return problem ? problem->state : CLPROBE_OFF;
    return has_acted(COUNT_KINDS) ? CLPROBE_ACTING : CLPROBE_WAITING;
}

const char *state_reason(void) {
    const struct problem *problem = current_problem();
    return problem ? problem->reason : "";
}

const char *state_strategy(void) {
    return strategy;
}

const char *state_count(unsigned index, uint64_t *value) {
    if (index < COUNT_KINDS && value)
        *value = counts[index];
    return index < COUNT_KINDS ? count_names[index] : NULL;
}

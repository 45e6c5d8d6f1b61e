#include "shipped.h"

#include "../../capture.h"
#include "../binding/examine.h"
#include "../cures/gate.h"
#include "../recorder/presence.h"

// `clprobe ship` finds this in the file by its mark, and fills it in: see clprobe/ship/.
struct built_in {
    char mark[16], strategy[64];
    char proved[3][256]; // the answers to `queries`. An empty one stands for any.
};
static const cl_uint queries[] = {0x102B /* name */, 0x102F /* version */, 0x102D /* driver */};

#if !HAS_RECORDER
EXPORT struct built_in clprobe_built_in = {.mark = "CLPROBE-CURE-V1"};
#endif

static struct built_in built_in;
static bool user_wants_original; // under trace, "original" means as it ships
static uint32_t adopted_places;  // in `strategies`, a bit for each
static atomic_bool is_stopped;
static _Atomic(const struct module *) in_our_place;

static bool is_for_any_device(void) {
    return !*built_in.proved[0] && !*built_in.proved[1] && !*built_in.proved[2];
}

void shipped_configure(const char *list, bool is_traced) {
    user_wants_original = list && !strcmp(list, "original") && !is_traced;
#if HAS_RECORDER
    strategies_parse(list);
#else
    built_in = clprobe_built_in;
    if (!*built_in.strategy) // as it comes from the build
        snprintf(built_in.strategy, sizeof built_in.strategy, "%s", list ?: "original");
    state_begin(built_in.strategy);
    strategies_parse(user_wants_original ? NULL : built_in.strategy);
    if (!is_for_any_device())
        gate_state |= GATE_OFF; // until we have seen the device
    if (user_wants_original) {
        state_set(CLPROBE_OFF, "");
        shipped_stop();
    }
#endif
}

// The user's list once more, with the built-in strategy in the place and under the name of
// "original".
static void replace_original(void) {
    char list[MOST_STRATEGIES * sizeof built_in.strategy], *end = list;
    for (unsigned i = 0; i < strategies.count; i++) {
        bool is_original = !strcmp(strategies.at[i].name, gate_original.name);
        adopted_places |= (uint32_t)is_original << i;
        end += snprintf(end, (size_t)(list + sizeof list - end), "%s%s", i ? "," : "",
                        is_original ? built_in.strategy : strategies.at[i].name);
    }
    strategies_parse(list);
    for (unsigned i = 0; i < strategies.count; i++)
        if (adopted_places >> i & 1)
            memcpy(strategies.at[i].name, gate_original.name, sizeof gate_original.name);
}

// It gets no further under the tracer than it would by itself.
static void adopt(const struct module *module, const struct built_in *theirs) {
    built_in = *theirs;
    state_begin(built_in.strategy);
    const struct module *rival = examine_what_precedes(module);
    char reason[160];
    if (user_wants_original) {
        state_set(CLPROBE_OFF, "");
    } else if (rival) {
        snprintf(reason, sizeof reason, "%s " EXAMINE_CAME_FIRST, image_name(&rival->image));
        state_set(CLPROBE_TOO_LATE, reason);
    } else {
        replace_original();
        shipped_describe();
    }
}

void shipped_meet_modules(void) {
    FOR_EACH_MODULE(module) {
        if (!module->is_new || !module->next_definition || module == modules_self)
            continue;
        const struct built_in *theirs = image_symbol(&module->image, "clprobe_built_in");
        if (HAS_RECORDER && theirs && *theirs->strategy && !shipped_is_in_charge)
            adopt(module, theirs);
        if (!HAS_RECORDER && !in_our_place && modules_precede(module, modules_self)) {
            in_our_place = module;
            shipped_is_in_charge = false;
            is_stopped = true;
            gate_state |= GATE_OFF; // this is the first visit, so nothing is held yet
        }
    }
}

bool shipped_stands_aside(void) {
    return !HAS_RECORDER && in_our_place;
}

void *shipped_delegate(const char *name) {
    return shipped_stands_aside() ? image_symbol(&in_our_place->image, name) : NULL;
}

// In the tracer, the strategies that the user has named go on.
void shipped_stop(void) {
    is_stopped = true;
    if (!HAS_RECORDER)
        gate_state |= GATE_OFF;
    for (unsigned i = 0; i < strategies.count; i++)
        if (adopted_places >> i & 1)
            strategies.at[i] = gate_original, strategies.all_throttle = false;
}

static bool is_space(char letter) {
    return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

static char *trimmed(char *text) {
    for (size_t length = strlen(text); length && is_space(text[length - 1]);)
        text[--length] = '\0';
    while (is_space(*text))
        text++;
    return text;
}

void shipped_check_device(const union opencl *cl, cl_device_id device) {
    if (!shipped_is_in_charge || is_stopped || is_for_any_device() || !device)
        return;
    for (size_t i = 0; i < COUNT(queries); i++) {
        char answer[1024] = "", reason[256];
        const char *proved = built_in.proved[i];
        if (*proved && cl->clGetDeviceInfo)
            cl->clGetDeviceInfo(device, queries[i], sizeof answer - 1, answer, NULL);
        if (*proved && strcmp(trimmed(answer), proved)) {
            snprintf(reason, sizeof reason, "it was proved on \"%.100s\", and this is \"%.100s\"",
                     proved, trimmed(answer));
            state_set(CLPROBE_OTHER_DEVICE, reason);
            return shipped_stop();
        }
    }
    if (!HAS_RECORDER)
        gate_state &= ~GATE_OFF;
    if (is_stopped) // by another thread, meanwhile
        shipped_stop();
}

void shipped_lose_reach(const char *why, bool is_late) {
    if (shipped_is_in_charge && (is_late || examine_is_needed())) {
        state_set(is_late ? CLPROBE_TOO_LATE : CLPROBE_UNABLE, why);
    } else if (examine_is_needed()) {
        char line[300];
        snprintf(line, sizeof line, "replay, flush=N and args are off: %s.", why);
        system_warn(line);
    }
}

void shipped_describe(void) {
    if (HAS_RECORDER && adopted_places)
        capture_note("shipped", built_in.strategy);
}

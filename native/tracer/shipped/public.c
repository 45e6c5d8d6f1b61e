// The functions of clprobe_cure.h. A library that stands aside passes each to the one in its place.
#include "../cures/gate.h"
#include "shipped.h"

#define DELEGATE(name, own) ((__typeof__(&name))shipped_delegate(#name) ?: own)

enum clprobe_state clprobe_state(void) {
    return DELEGATE(clprobe_state, state_current)();
}

const char *clprobe_reason(void) {
    return DELEGATE(clprobe_reason, state_reason)();
}

const char *clprobe_strategy(void) {
    return DELEGATE(clprobe_strategy, state_strategy)();
}

const char *clprobe_count(unsigned index, uint64_t *value) {
    return DELEGATE(clprobe_count, state_count)(index, value);
}

static void turn_off(void) {
    state_set(CLPROBE_OFF, "");
    shipped_stop();
    gate_send_held();
}

void clprobe_turn_off(void) {
    DELEGATE(clprobe_turn_off, turn_off)();
}

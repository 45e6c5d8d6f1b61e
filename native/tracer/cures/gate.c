#include "gate.h"

atomic_uint gate_state;
const struct strategy gate_original = {.name = "original"};

static _Atomic(const char *) reason;
static _Atomic(void (*)(void)) sender;

void gate_set_sender(void (*send_all)(void)) {
    sender = send_all;
}

void gate_send_held(void) {
    void (*send_all)(void) = sender;
    if (send_all)
        send_all();
}

void gate_switch(bool on) {
    if (on) {
        gate_state &= ~GATE_OFF;
        return;
    }
    gate_state |= GATE_OFF;
    gate_send_held();
}

void gate_close(const char *why) {
    atomic_compare_exchange_strong(&reason, &(const char *){NULL}, why);
    gate_state |= GATE_CLOSED;
    gate_send_held();
}

const char *gate_reason(void) {
    return reason;
}

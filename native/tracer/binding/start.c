// The ways in which the library is set going: by the linker, and by the start-up agent.
#include "../cures/gate.h"
#include "../recorder/process.h"
#include "reach.h"

#if HAS_RECORDER
// These two are for the start-up agent in attach/.

// The library that we came too late for, or NULL.
EXPORT const char *clprobe_tracer(bool *has_seen_a_queue) {
    reach_update();
    *has_seen_a_queue = queue_table.newest;
    return reach_too_late_for();
}

// Nobody will fetch the capture any more, so it ends here, and the cures go off.
EXPORT void clprobe_retire(void) {
    process_finish();
    gate_switch(false);
}
#endif

__attribute__((constructor)) static void when_loaded(void) {
    reach_update();
}

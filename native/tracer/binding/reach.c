#include "reach.h"

#include "../../capture.h"
#include "../../unnoticed.h"
#include "../cures/gate.h"
#include "../hooks/call.h"
#include "../recorder/presence.h"
#include "../setup.h"
#include "../shipped/shipped.h"
#include "examine.h"

static struct verdict verdict;

static atomic_bool is_lost, is_too_late; // the verdict's texts may be read

struct update {
    const void *address; // whose module is wanted, or NULL
    struct module *module;
    const char *about_to_load; // by that module
    bool is_deep, pauses_cures;
    unsigned ended_pauses;
    void (*work)(void *, bool), *state;
    bool finds_loss, finds_lateness;
};

// Android can load a library once in each namespace, so there the name does not decide.
static bool is_loaded(const char *name) {
    FOR_EACH_MODULE(module) {
        if (image_is_called(&module->image, name) && (__STDC_HOSTED__ || module->is_drivers))
            return true;
    }
    return false;
}

static void begin_load(struct update *update) {
    bool is_drivers = update->module->is_drivers || modules_is_drivers_name(update->about_to_load);
    // A sanitizer's dlopen hides the caller, and a driver must not be made to wait for itself.
    update->pauses_cures = !is_drivers && (update->is_deep || !call_is_from_driver());
    if (!loads_begin(is_drivers, update->is_deep, update->pauses_cures))
        examine_fail(&verdict, "too many threads", "load libraries at once", "");
}

static void during_visit(void *state, bool is_whole) {
    struct update *update = state;
    FOR_EACH_MODULE(module) {
        if (module->is_new)
            loads_note_origin(module);
    }
    update->ended_pauses = loads_end();
    shipped_meet_modules();
    if (!is_whole)
        examine_fail(&verdict, "the program", "has too many libraries to examine", "");
    FOR_EACH_MODULE(module) {
        if (!module->is_examined && !shipped_stands_aside())
            examine(module, &verdict);
        module->is_examined |= !loads_under_way; // or the linker may not have filled its slots yet
    }
    update->module = update->address ? modules_remember(update->address) : NULL;
    if (update->about_to_load && !shipped_stands_aside() && !is_loaded(update->about_to_load))
        begin_load(update);
    if (update->work)
        update->work(update->state, is_whole);
    update->finds_loss = *verdict.reason;
    update->finds_lateness = *verdict.too_late_for;
}

static void carry_out(struct update *update) {
    UNNOTICED;
    setup_once();
    modules_visit(during_visit, update);
    if (update->finds_lateness)
        is_too_late = true;
    if (update->finds_loss && !is_lost)
        gate_close(verdict.reason);
    if (update->finds_loss && !atomic_exchange(&is_lost, true)) {
        if (HAS_RECORDER)
            capture_note("unseen", verdict.reason);
        shipped_lose_reach(verdict.reason, update->finds_lateness);
    }
    loads_pausing_cures -= update->ended_pauses; // only now that the verdict is in force
    if (update->pauses_cures)
        gate_send_held();
}

void reach_update(void) {
    carry_out(&(struct update){0});
}

void reach_visit(void (*work)(void *, bool), void *state) {
    carry_out(&(struct update){.work = work, .state = state});
}

void reach_end_loads(void) {
    if (loads_have_one_ended())
        reach_update();
}

void reach_expect(const char *name, bool is_deep, const void *caller) {
    // Some wrappers open the driver at every call. Once it is in use, it stays loaded.
    static _Atomic uint64_t last_opened;
    if (modules_is_drivers_name(name) && library_with(FUNCTION_clEnqueueNDRangeKernel) &&
        atomic_exchange(&last_opened, modules_hash(name)) == modules_hash(name))
        return;
    carry_out(&(struct update){.address = caller, .about_to_load = name, .is_deep = is_deep});
}

struct module *reach_find_module(const void *address) {
    struct update update = {.address = address};
    carry_out(&update);
    return update.module ?: &modules[0];
}

static void blame(void *state, bool is_whole) {
    (void)is_whole;
    const char **words = state;
    examine_fail(&verdict, words[0], words[1], words[2]);
}

void reach_lose(const char *who, const char *does, const char *what) {
    reach_visit(blame, (const char *[]){who, does, what});
}

const char *reach_too_late_for(void) {
    return is_too_late ? verdict.too_late_for : NULL;
}

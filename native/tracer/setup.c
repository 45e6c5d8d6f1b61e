#include "setup.h"

#include "binding/linker.h"
#include "binding/loads.h"
#include "cures/strategy.h"
#include "hooks/call.h"
#include "hooks/recordings.h"
#include "hooks/watchdog.h"
#include "objects/memory.h"
#include "recorder/device_times.h"
#include "shipped/shipped.h"

_Static_assert(MOST_STRATEGIES == 1 << VARIANT_BITS, "a turn holds its strategy's place");

static void after_fork(void) {
    loads_abandon();
    process_abandon();
    queue_abandon();
    kernel_abandon();
    memory_abandon();
    call_abandon();
    recordings_abandon();
    watchdog_abandon();
}

static void at_exit(void *unused) {
    (void)unused;
    shipped_finish();
    process_finish();
}

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

#if HAS_RECORDER
// The one after the last is all zeros, and so has none either.
static unsigned variant_without_cures(void) {
    unsigned variant = 0;
    while (variant < strategies.count && strcmp(strategies.at[variant].name, "original"))
        variant++;
    return variant;
}

static void configure_recorder(void) {
    static const char *names[MOST_STRATEGIES];
    for (unsigned i = 0; i < strategies.count; i++)
        names[i] = strategies.at[i].name;
    turns_configure(strategies.count, setting("CLPROBE_TURNS"));
    turns_rest_under(variant_without_cures());
    process_configure(setting("CLPROBE_CAPTURE"), names, strategies.count);
    device_times_wanted = process_will_record() && setting("CLPROBE_DEVICE_TIMES");
}
#endif

// Constructors run one after another, before any thread that could call OpenCL.
void setup_once(void) {
    static bool is_done;
    if (is_done)
        return;
    is_done = true;
    linker();
    shipped_find_logcat();
    shipped_configure(setting("CLPROBE_STRATEGY"), HAS_RECORDER && setting("CLPROBE_CAPTURE"));
#if HAS_RECORDER
    configure_recorder();
#endif
    __register_atfork(NULL, NULL, after_fork, NULL);
    __cxa_atexit(at_exit, NULL, NULL); // Android does not run a preloaded library's destructors
}

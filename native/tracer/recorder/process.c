#include "process.h"

#include "../../inside/inside.h"
#include "../../sample.h"
#include "../cures/gate.h"
#include "../shipped/shipped.h"
#include "accounts.h"
#include "batches.h"
#include "maps.h"
#include "outputs.h"
#include "samples.h"
#include "story/story.h"

atomic_int process_device_rank;

static char folder[4000];
static const char *const *strategy_names;
static unsigned strategy_count;

static atomic_bool has_modules, has_finished;
static struct lock lock;
static _Atomic(enum {UNDECIDED, ON, OFF}) recording;

// The path is made absolute now, because the program may change its working folder.
void process_configure(const char *path, const char *const *names, unsigned count) {
    char here[2000] = "";
    bool is_relative = path && *path && *path != '/' && getcwd(here, sizeof here);
    snprintf(folder, sizeof folder, "%s%s%s", here, is_relative ? "/" : "", path ? path : "");
    strategy_names = names;
    strategy_count = count;
    const char *outputs = getenv("CLPROBE_OUTPUTS");
    outputs_wanted = *folder && outputs && *outputs;
}

bool process_will_record(void) {
    return *folder;
}

static int function_under_way(void) {
    const struct accounts *accounts = accounts_mine();
    return accounts ? (int)accounts->span->under_way - 1 : -1;
}

// A folder's path can tell who the user is.
static const char *file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool open_capture(void) {
    UNNOTICED;
    char path[sizeof folder + 64], text[256] = "";
    // The time is in the name because exec keeps the process id.
    snprintf(path, sizeof path, "%s/%d-%lld.clcap", folder, getpid(), (long long)clock_wall());
    if (!capture_open(path))
        return false;
    system_read("/proc/self/cmdline", text, sizeof text);
    text[strcspn(text, " ")] = '\0'; // some programs put their arguments here too
    capture_note("command", file_name(text));
    if (system_read("/sys/devices/system/cpu/present", text, sizeof text))
        capture_note("cpus", text);
    for (unsigned i = 0; i < strategy_count; i++)
        capture_note("variant", strategy_names[i]);
    if (gate_reason())
        capture_note("unseen", gate_reason());
    shipped_describe();
    turns_restart();
    inside_start(function_under_way);
    samples_start();
    return true;
}

bool process_start(void) {
    if (recording == UNDECIDED && !lock_is_mine(&lock)) {
        lock_take(&lock);
        if (recording == UNDECIDED)
            recording = *folder && open_capture() ? ON : OFF;
        lock_release(&lock);
    }
    return recording == ON;
}

static int note_module(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)size, (void)unused;
    if (module->dlpi_name && *module->dlpi_name)
        capture_note("module", file_name(module->dlpi_name));
    return 0;
}

// The framework has been loaded by the time of the first launch.
static void note_modules(void) {
    if (!atomic_exchange(&has_modules, true))
        dl_iterate_phdr(note_module, NULL);
}

// A main thread that has called pthread_exit stays listed, as a zombie.
static bool is_last_thread(void) {
    enum { FIELDS_BEFORE_THREADS = 17 }; // after the name, which is the only one to hold spaces
    char text[512];
    const char *field =
        system_read("/proc/self/stat", text, sizeof text) ? strrchr(text, ')') : NULL;
    if (!field || strncmp(field, ") Z", 3))
        return false;
    for (int skipped = 0; *field && skipped <= FIELDS_BEFORE_THREADS; field++)
        skipped += *field == ' ';
    return strtoll(field, NULL, 10) <= 2;
}

void *process_keep_watch(void *unused) {
    pthread_detach(pthread_self());
    sample_note_thread(system_tid(), "probe", "");
    while (!has_finished && !is_last_thread()) {
        samples_sleep_and_take();
        inside_poll();
        if (process_device_rank == 2)
            note_modules();
    }
    return unused;
}

void process_describe(const struct queue *queue, int rank) {
    UNNOTICED;
    const union opencl *cl = queue_functions(queue);
    int known = process_device_rank;
    if (known >= rank || !atomic_compare_exchange_strong(&process_device_rank, &known, rank))
        return;
    if (queue->facts.device && cl->clGetDeviceInfo && cl->clGetPlatformInfo)
        opencl_describe(cl, queue->facts.device, "traced");
    // Android's linker keeps its list locked during constructors, and one may be waiting for this
    // thread. There, the list is left to our own.
    if (__STDC_HOSTED__ && rank == 2)
        note_modules();
}

// exit() in a signal handler may come at any point of a hook, so no lock is waited for.
void process_finish(void) {
    if (recording != ON)
        return;
    struct accounts *accounts = accounts_mine();
    if (accounts && !accounts->span->under_way)
        accounts_settle(accounts);
    FOR_EACH_QUEUE(queue) {
        if (lock_try(&queue->lock)) {
            batches_cut(queue);
            lock_release(&queue->lock);
        }
    }
    note_modules();
    samples_finish();
    capture_note("end", "");
    has_finished = true;
}

void process_abandon(void) {
    lock_release(&lock);
    recording = UNDECIDED;
    process_device_rank = 0;
    has_modules = has_finished = false;
    capture_abandon();
    inside_after_fork();
    samples_abandon();
    story_abandon();
    batches_abandon();
    maps_abandon();
    outputs_abandon();
    accounts_abandon();
    turns_restart();
}

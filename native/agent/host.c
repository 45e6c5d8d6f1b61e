#include "host.h"

#include "../capture.h"
#include "../clock.h"
#include "../sample.h"
#include "crc.h"

static _Atomic(const char *) activity = "start-up";
static atomic_uint heartbeat, timeout_seconds;
static atomic_bool under_way; // the activity has not returned yet
static int caller;
static uint32_t sent_crc;

// Each line starts afresh, since drivers print to standard output too.
static void say(const char *verb, long long number, const char *detail) {
    char line[512];
    snprintf(line, sizeof line, "\n@clprobe %s %lld %.400s\n", verb, number, detail);
    if (!system_write(1, line, strlen(line)))
        _exit(1);
}

// Hex, because old adb daemons rewrite line ends.
static void send_bytes(const uint8_t *data, size_t size) {
    static const char prefix[] = "\n@clprobe data ", digits[] = "0123456789abcdef";
    sent_crc = crc_update(sent_crc, data, size);
    for (size_t sent = 0; sent < size;) {
        char line[4000];
        size_t length = sizeof prefix - 1;
        memcpy(line, prefix, length);
        for (; sent < size && length + 3 <= sizeof line; sent++) {
            line[length++] = digits[data[sent] >> 4];
            line[length++] = digits[data[sent] & 15];
        }
        line[length++] = '\n';
        if (!system_write(1, line, length))
            _exit(1);
    }
}

static void report_crash(int number) {
    say("crash", number, activity);
    signal(number, SIG_DFL);
    raise(number);
}

static void *guard(void *unused) {
    (void)unused;
    unsigned seen = heartbeat, quiet_seconds = 0;
    sample_note_thread(system_tid(), "role", "probe");
    for (;;) {
        char byte;
        struct pollfd input = {.fd = 0, .events = POLLIN};
        int ready = poll(&input, 1, 1000);
        if (ready > 0 && read(0, &byte, 1) <= 0)
            _exit(1);
        quiet_seconds = heartbeat == seen ? quiet_seconds + (ready == 0) : 0;
        seen = heartbeat;
        if (timeout_seconds && quiet_seconds >= timeout_seconds) {
            say("timeout", timeout_seconds, activity);
            _exit(1);
        }
    }
}

void host_connect(void) {
    static const int fatal[] = {SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV};
    for (size_t i = 0; i < COUNT(fatal); i++)
        signal(fatal[i], report_crash);
    caller = system_tid();
    pthread_t thread;
    if (!capture_open(NULL) || pthread_create(&thread, NULL, guard, NULL))
        host_fail("opencl", CL_OUT_OF_HOST_MEMORY, activity);
}

void host_set_timeout(unsigned seconds) {
    timeout_seconds = seconds;
}

void host_doing(const char *what) {
    atomic_store_explicit(&activity, what, memory_order_relaxed);
    atomic_store_explicit(&under_way, true, memory_order_relaxed);
    atomic_fetch_add_explicit(&heartbeat, 1, memory_order_relaxed);
}

int host_function_under_way(void) {
    if (under_way && system_tid() == caller)
        for (int function = 0; function < FUNCTION_COUNT; function++)
            if (!strcmp(activity, opencl_names[function]))
                return function;
    return -1;
}

void host_announce_block(uint32_t index) {
    say("block", index, "");
}

void host_send_capture(void) {
    capture_drain(send_bytes);
    say("crc", sent_crc, "");
}

// _exit, because drivers are known to hang or crash in their exit handlers.
void host_finish(void) {
    host_send_capture();
    say("end", 0, "");
    _exit(0);
}

void host_fail(const char *kind, int code, const char *detail) {
    host_send_capture();
    say(kind, code, detail);
    _exit(1);
}

void host_check(cl_int status) {
    atomic_store_explicit(&under_way, false, memory_order_relaxed);
    if (status != CL_SUCCESS)
        host_fail("opencl", status, activity);
}

void *host_allocate(size_t count, size_t size) {
    void *memory = calloc(MAX(count, 1), MAX(size, 1));
    if (!memory)
        host_fail("opencl", CL_OUT_OF_HOST_MEMORY, "the agent's own allocation");
    return memory;
}

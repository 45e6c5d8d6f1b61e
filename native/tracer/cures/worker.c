#include "worker.h"

#include "../../sample.h"
#include "../../unnoticed.h"
#include "../hooks/call.h"

static char is_worker; // its address marks a worker's own thread

void *worker_serve(struct worker *worker) {
    pthread_setspecific(*worker->key, &is_worker);
    pthread_detach(pthread_self());
    prctl(PR_SET_NAME, worker->name, 0, 0, 0);
#if HAS_RECORDER
    sample_note_thread(system_tid(), "probe", "cure");
#endif
    for (;;) {
        int seen = worker->state;
        if (seen & WORKER_CALLED) {
            clock_sleep(worker->delay);
            worker->state &= ~WORKER_CALLED; // first, so that whatever the work misses calls again
            if (worker->work())
                worker->state |= WORKER_CALLED;
        } else if (!(seen & WORKER_DISMISSED)) {
            system_sleep_while(&worker->state, seen, NULL);
        } else if (atomic_compare_exchange_strong(&worker->state, &seen, 0)) {
            return NULL;
        }
    }
}

static void dismiss(void *state) {
    struct worker *worker = state;
    if (state == &is_worker)
        return;
    worker->state |= WORKER_DISMISSED;
    system_wake(&worker->state);
}

// Arranges for the worker to be dismissed when this thread ends.
static bool follow_caller(struct worker *worker) {
    if (!worker->key) {
        pthread_key_t *key = malloc(sizeof *key);
        if (!key || pthread_key_create(key, dismiss))
            return free(key), false;
        if (!atomic_compare_exchange_strong(&worker->key, &(pthread_key_t *){NULL}, key))
            free(key);
    }
    return !pthread_setspecific(*worker->key, worker);
}

bool worker_wake(struct worker *worker) {
    UNNOTICED;
    // A worker that gives itself work is no reason for it to stay.
    if (worker->key && pthread_getspecific(*worker->key) == &is_worker) {
        worker->state |= WORKER_CALLED;
        return true;
    }
    if (!follow_caller(worker))
        return false;
    if (atomic_exchange(&worker->state, WORKER_RUNNING | WORKER_CALLED) & WORKER_RUNNING) {
        system_wake(&worker->state);
        return true;
    }
    if (call_start_thread(worker->routine))
        return true;
    worker->state = 0;
    return false;
}

// A random OpenCL program: `random_program SEED...`. For each seed it prints a digest of all its
// outputs, its error codes and what its events said, which no cure may change.
//
// A lane repeats a script of actions, which now and then changes. Two lanes run side by side.
#include "random/lane.h"

#include "random/commands.h"
#include "random/events.h"
#include "random/objects.h"

enum { LONGEST_SCRIPT = 24, FRAMES = 30 };

// clang-format off
static void (*const actions[])(struct lane *, struct step) = {
    launch, set_number, set_any_buffer, flush, retain_and_release,
    // From here on, the habits of frameworks: a lane has two of them.
    release_event_unread, chain_events, set_callback, launch_with_frame_number,
    launch_with_moving_range, launch_new_kernel, launch_clone, launch_on_sub_buffer,
    launch_on_image_of_buffer, launch_with_sampler, launch_with_svm,
    // From here on, they are rare.
    copy, upload, download, map, finish, read_on_other_thread, wait_for_event, poll_event,
    use_other_queue, wait_for_user_event, remake_buffer, remake_kernel, remake_queue,
    bad_launch, bad_argument, pause_at_times,
};
// clang-format on
enum { FIRST_HABIT = 5, HABITS = 11, ACTIONS = sizeof actions / sizeof *actions };

// Seeds in a row go through all the habits.
static struct step random_step(struct lane *lane, uint64_t seed, unsigned rare_in_ten) {
    unsigned habit = FIRST_HABIT + (seed + below(lane, 2) * (1 + seed / HABITS)) % HABITS;
    unsigned action = below(lane, 10) < rare_in_ten
                          ? FIRST_HABIT + below(lane, ACTIONS - FIRST_HABIT)
                      : !below(lane, 4) ? habit
                      : below(lane, 2)  ? 0
                                        : below(lane, FIRST_HABIT);
    unsigned kernel = below(lane, KERNELS), buffer = below(lane, BUFFERS);
    return (struct step){action, kernel, buffer, below(lane, 6)};
}

static void take(struct lane *lane, struct step step) {
    actions[step.action](lane, step);
}

static void run_frames(struct lane *lane, uint64_t seed) {
    struct step script[LONGEST_SCRIPT];
    unsigned length = 4 + below(lane, LONGEST_SCRIPT - 4);
    for (unsigned i = 0; i < length; i++)
        script[i] = random_step(lane, seed, 1);
    for (; lane->frame < FRAMES; lane->frame++) {
        upload(lane, (struct step){.buffer = BUFFERS - 1});
        unsigned surprise = below(lane, 4 * length);
        for (unsigned i = 0; i < length; i++) {
            if (i == surprise)
                take(lane, random_step(lane, seed, 7));
            take(lane, script[i]);
        }
        read_all(lane);
        events_end_frame(lane);
        objects_end_frame(lane);
        if (!below(lane, 12)) {
            struct step step = random_step(lane, seed, 2);
            script[below(lane, length)] = step;
        }
    }
}

static void *run_lane(void *state) {
    struct lane *lane = state;
    pthread_mutex_init(&lane->lock, NULL);
    lane->queue = clCreateCommandQueue(context, device, 0, NULL);
    lane->other_queue = clCreateCommandQueue(context, device, 0, NULL);
    for (unsigned i = 0; i < BUFFERS; i++)
        lane->buffers[i] = make_buffer(i * 100);
    for (unsigned i = 0; i < KERNELS; i++)
        make_kernel(lane, i, i);
    events_open(lane);
    objects_open(lane);

    run_frames(lane, lane->random);

    objects_close(lane);
    events_close(lane);
    for (unsigned i = 0; i < KERNELS; i++)
        note(lane, clReleaseKernel(lane->kernels[i]));
    for (unsigned i = 0; i < BUFFERS; i++)
        note(lane, clReleaseMemObject(lane->buffers[i]));
    note(lane, clReleaseCommandQueue(lane->queue) | clReleaseCommandQueue(lane->other_queue));
    pthread_mutex_destroy(&lane->lock);
    return NULL;
}

int main(int count, char **seeds) {
    open_device();
    cl_program program = clCreateProgramWithSource(context, 1, &lane_source, NULL, NULL);
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    for (int i = 1; i < count; i++) {
        uint64_t seed = strtoull(seeds[i], NULL, 10);
        struct lane lanes[] = {{.random = 2 * seed, .program = program},
                               {.random = 2 * seed + 1, .program = program}};
        pthread_t second;
        CHECK(pthread_create(&second, NULL, run_lane, &lanes[1]));
        run_lane(&lanes[0]);
        pthread_join(second, NULL);
        printf("%s: %lx %lx\n", seeds[i], lanes[0].digest, lanes[1].digest);
        fflush(stdout); // so that a hang shows its seed
    }
}

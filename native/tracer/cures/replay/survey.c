#include "survey.h"

#if HAS_RECORDER

#include "../../recorder/counting.h"
#include "repeats.h"
#include "trial.h"

// Looking at every launch would make tracing much dearer. So once this many have brought nothing
// new, only a window of them is looked at now and then. The gap is odd, to drift through the frame.
enum { SETTLED_AFTER = 8192, WINDOW = 64, WEIGHT = 32, GAP = WINDOW * (WEIGHT - 1) - 1 };

enum { PASSES_TO_LEARN = 3 }; // a launch is seen, then copied, and then recorded

struct survey {
    struct repeats repeats;
    bool may_open;
    uint32_t old_launches;           // in a row
    bool has_lost_place;             // a window has begun, and no launch in it has repeated yet
    uint32_t skipped;                // the launches in it until then
    const struct kernel_name *alone; // the last launch, if it repeats but follows none
};

void survey_open(struct queue *queue) {
    struct survey *survey = calloc(1, sizeof *survey);
    if (!survey)
        return;
    const union opencl *cl = DRIVER(queue_functions(queue));
    survey->may_open = cl->clGetDeviceInfo &&
                       opencl_has_extension(cl, queue->facts.device, "cl_qcom_recordable_queues");
    lock_take(&queue->lock);
    queue->survey = survey;
    queue->next_survey = 0;
    lock_release(&queue->lock);
}

void survey_close(struct queue *queue) {
    if (queue->survey)
        repeats_clear(&queue->survey->repeats);
    free(queue->survey);
    queue->survey = NULL;
    queue->next_survey = UINT64_MAX;
}

static struct sighting judge(struct queue *queue, const struct kernel *kernel,
                             const struct range *range, bool waits_for_others) {
    struct survey *survey = queue->survey;
    const struct queue_facts *facts = &queue->facts;
    bool is_profiled = facts->flags & CL_QUEUE_PROFILING_ENABLE && !facts->profiling_added;
    struct launch launch;
    enum count reason = !queue_is_in_order(queue)                  ? COUNT_REPLAY_OUT_OF_ORDER
                        : is_profiled                              ? COUNT_REPLAY_PROFILED
                        : waits_for_others                         ? COUNT_REPLAY_WAIT_LIST
                        : !launch_describe(&launch, kernel, range) ? COUNT_REPLAY_UNKNOWN_ARGUMENT
                                                                   : COUNT_REPLAY_APPLIED;
    struct obstacle obstacle = {reason, -1};
    if (!is_obstacle(obstacle))
        obstacle = launch_obstacle(&launch, TRIED_KINDS);
    if (is_obstacle(obstacle) || !queue->launches || queue->last_launch != queue->sent)
        repeats_interrupt(&survey->repeats);
    if (is_obstacle(obstacle))
        return (struct sighting){.change = obstacle};
    struct sighting sighting = repeats_see(&survey->repeats, &launch, survey->may_open);
    if (!is_obstacle(sighting.change) && sighting.passes < PASSES_TO_LEARN)
        sighting.change = is_obstacle(sighting.past_change)
                              ? sighting.past_change
                              : (struct obstacle){COUNT_REPLAY_UNMATCHED, -1};
    return sighting;
}

static void count(enum count reason, const struct kernel_name *name, int argument,
                  uint32_t weight) {
    count_add_for(reason - COUNT_REPLAY_APPLIED + COUNT_SURVEY_APPLIED, name, argument, weight);
}

void survey_launch(struct queue *queue, const struct kernel *kernel, struct range range,
                   bool waits_for_others) {
    struct survey *survey = queue->survey;
    struct sighting sighting = judge(queue, kernel, &range, waits_for_others);
    bool repeats = !is_obstacle(sighting.change);
    bool is_new = sighting.change.reason == COUNT_REPLAY_UNMATCHED;
    uint32_t weight = survey->old_launches >= SETTLED_AFTER ? WEIGHT : 1;
    if (survey->has_lost_place && (is_new || repeats)) {
        survey->has_lost_place = is_new && ++survey->skipped < WINDOW / 4;
        return;
    }
    if (repeats && sighting.follows)
        count_add(COUNT_SURVEY_APPLIED, weight * (survey->alone ? 2 : 1));
    else if (survey->alone)
        count(COUNT_REPLAY_TOO_SHORT, survey->alone, -1, weight);
    if (!repeats)
        count(sighting.change.reason, kernel->name, sighting.change.argument, weight);
    survey->alone = repeats && !sighting.follows ? kernel->name : NULL;

    survey->old_launches = is_new ? 0 : survey->old_launches + 1;
    if (survey->old_launches == SETTLED_AFTER + WINDOW) {
        survey->old_launches = SETTLED_AFTER;
        survey->has_lost_place = true;
        survey->skipped = 0;
        queue->next_survey = queue->sent + GAP;
        repeats_interrupt(&survey->repeats);
    }
}

#endif

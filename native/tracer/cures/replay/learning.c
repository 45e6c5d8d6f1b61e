#include "learning.h"

#include "../../recorder/counting.h"
#include "callbacks.h"
#include "outbox.h"

static struct step **steps_of(const struct draft *draft) {
    return (struct step **)draft->steps.at;
}

static uint32_t length_of(const struct draft *draft) {
    return (uint32_t)(draft->steps.size / sizeof(struct step *));
}

// A recording is taken to cost as much as launching its steps twice. It is made when it would
// have saved that many calls so far. So launches that all go live are recorded the second time that
// they come together, and pieces that are replayed already are joined only after many frames.
static bool pays(struct replay *replay) {
    const struct draft *draft = &replay->draft;
    uint64_t key = length_of(draft);
    for (uint32_t i = 0; i < length_of(draft); i++)
        key = hash_mix(key, steps_of(draft)[i]->key);
    unsigned before = repeats_count(&replay->repeats, key);
    return before == MOST_SIGHTINGS ||
           (before + 1) * (draft->calls - 1) >= 2 * (length_of(draft) - 1);
}

static void have_recorded(struct queue *queue, struct replay *replay) {
    struct parcel *parcel = calloc(1, sizeof *parcel);
    struct stretch *stretch =
        parcel ? stretch_make(steps_of(&replay->draft), length_of(&replay->draft)) : NULL;
    if (!stretch)
        return free(parcel);
    stretch->last_used = queue->sent;
    repertoire_add_stretch(&replay->repertoire, stretch);
    parcel->stretch = stretch;
    outbox_add(queue, parcel);
    callbacks_begin_relaying();
    replay->may_hold = true;
}

// Returns why the draft's live launches were not replayed.
static enum count learn(struct queue *queue, struct replay *replay) {
    const struct draft *draft = &replay->draft;
    if (length_of(draft) < replay->abilities.shortest)
        return COUNT_REPLAY_TOO_SHORT;
    if (draft->calls == 1)
        return COUNT_REPLAY_UNMATCHED;
    const struct stretch *known =
        repertoire_stretch(&replay->repertoire, steps_of(draft), length_of(draft));
    if (known)
        return known->state == STRETCH_REFUSED ? COUNT_REPLAY_REFUSED : COUNT_REPLAY_UNMATCHED;
    if (!pays(replay))
        return COUNT_REPLAY_UNMATCHED;
    if (repertoire_has_room(&replay->repertoire))
        have_recorded(queue, replay);
    else
        replay->is_crowded = true;
    return COUNT_REPLAY_UNMATCHED;
}

static void end_draft(struct draft *draft, enum count reason) {
    if (draft->live)
        count_add_for(reason, steps_of(draft)[0]->launch.shape.name, -1, draft->live);
    draft->steps.size = draft->calls = draft->live = 0;
}

void learning_cut(struct queue *queue) {
    struct replay *replay = queue->replay;
    if (replay->draft.calls)
        end_draft(&replay->draft, learn(queue, replay));
}

void learning_drop(struct queue *queue) {
    end_draft(&queue->replay->draft, COUNT_REPLAY_UNMATCHED);
}

// Steps that went out in one call. False if memory has run out.
static bool add(struct queue *queue, struct step *const *steps, uint32_t count, bool follows) {
    struct replay *replay = queue->replay;
    struct draft *draft = &replay->draft;
    if (!follows || length_of(draft) + count > replay->abilities.longest)
        learning_cut(queue);
    void *room = bytes_extend(&draft->steps, count * sizeof *steps);
    if (room) {
        memcpy(room, steps, count * sizeof *steps);
        draft->calls++;
    }
    return room;
}

void learning_add_live(struct queue *queue, struct step *step, bool follows) {
    step->last_used = queue->sent;
    if (add(queue, &step, 1, follows))
        queue->replay->draft.live++;
}

void learning_add_parcel(struct queue *queue, const struct parcel *parcel) {
    struct repeats *repeats = &queue->replay->repeats;
    struct step *const *steps = parcel->stretch->steps;
    if (parcel->is_whole) {
        add(queue, steps, parcel->count, repeats_see_key(repeats, steps[0]->key, steps[0]->open));
        repeats_skip_to(repeats, steps[parcel->count - 1]->key, parcel->count);
        return;
    }
    for (uint32_t i = 0; i < parcel->count; i++)
        learning_add_live(queue, steps[i], repeats_see_key(repeats, steps[i]->key, steps[i]->open));
}

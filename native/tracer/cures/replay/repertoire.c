#include "repertoire.h"

enum { MOST_STRETCHES = 512 };

#define STEPS_AT(repertoire, key) (repertoire)->steps[hash_slot(key, COUNT((repertoire)->steps))]

// No value counts here, since any of them may be open.
#define STRETCHES_FROM(repertoire, launch) \
    (repertoire)->stretches[hash_slot(launch_key(launch, ~0ull), COUNT((repertoire)->stretches))]

struct step *repertoire_step(const struct repertoire *repertoire, const struct launch *launch,
                             uint64_t key, open_mask open) {
    for (struct step *step = STEPS_AT(repertoire, key); step; step = step->next)
        if (step->key == key && step->open == open && launch_equals(&step->launch, launch, open))
            return step;
    return NULL;
}

void repertoire_add_step(struct repertoire *repertoire, struct step *step) {
    struct step **first = &STEPS_AT(repertoire, step->key);
    step->next = *first;
    *first = step;
}

void repertoire_add_stretch(struct repertoire *repertoire, struct stretch *stretch) {
    struct stretch **first = &STRETCHES_FROM(repertoire, &stretch->steps[0]->launch);
    stretch->next = *first;
    *first = stretch;
    repertoire->stretch_count++;
}

bool repertoire_has_room(const struct repertoire *repertoire) {
    return repertoire->stretch_count < MOST_STRETCHES;
}

static bool begins_with(const struct stretch *stretch, struct step *const *steps, uint32_t length) {
    return !length || !memcmp(stretch->steps, steps, length * sizeof *steps);
}

struct stretch *repertoire_stretch(const struct repertoire *repertoire, struct step *const *steps,
                                   uint32_t length) {
    struct stretch *each = STRETCHES_FROM(repertoire, &steps[0]->launch);
    while (each && !(each->length == length && begins_with(each, steps, length)))
        each = each->next;
    return each;
}

struct stretch *repertoire_continue(const struct repertoire *repertoire, struct step *const *steps,
                                    uint32_t length, const struct launch *launch) {
    struct stretch *each = STRETCHES_FROM(repertoire, length ? &steps[0]->launch : launch);
    for (; each; each = each->next) {
        if (each->state != STRETCH_READY || each->length <= length ||
            !begins_with(each, steps, length))
            continue;
        const struct step *next = each->steps[length];
        if (!launch || launch_equals(&next->launch, launch, next->open))
            return each;
    }
    return NULL;
}

static void unlink_stretch(struct repertoire *repertoire, struct stretch **link) {
    struct stretch *stretch = *link;
    *link = stretch->next;
    stretch->next = repertoire->retired.stretches;
    repertoire->retired.stretches = stretch;
    repertoire->stretch_count--;
}

void repertoire_retire(struct repertoire *repertoire, struct stretch *stretch) {
    struct stretch **link = &STRETCHES_FROM(repertoire, &stretch->steps[0]->launch);
    while (*link && *link != stretch)
        link = &(*link)->next;
    if (*link)
        unlink_stretch(repertoire, link);
}

// A replay marks only its stretch as used, so that is passed on to the steps first.
static void mark_steps(const struct repertoire *repertoire) {
    for (size_t i = 0; i < COUNT(repertoire->stretches); i++)
        for (struct stretch *each = repertoire->stretches[i]; each; each = each->next)
            for (struct step **step = each->steps; step < each->steps + each->length; step++)
                (*step)->last_used = MAX((*step)->last_used, each->last_used);
}

bool repertoire_has_lost(struct step *const *steps, uint32_t length) {
    for (uint32_t i = 0; i < length; i++)
        if (steps[i]->is_retired)
            return true;
    return false;
}

void repertoire_sweep(struct repertoire *repertoire, uint64_t position) {
    if (position)
        mark_steps(repertoire);
    for (size_t i = 0; i < COUNT(repertoire->steps); i++) {
        for (struct step **link = &repertoire->steps[i], *step; (step = *link);) {
            step->is_retired = step->last_used < position || step_is_obsolete(step);
            if (!step->is_retired) {
                link = &step->next;
                continue;
            }
            *link = step->next;
            step->next = repertoire->retired.steps;
            repertoire->retired.steps = step;
        }
    }
    for (size_t i = 0; i < COUNT(repertoire->stretches); i++) {
        for (struct stretch **link = &repertoire->stretches[i]; *link;) {
            if ((*link)->last_used < position ||
                repertoire_has_lost((*link)->steps, (*link)->length))
                unlink_stretch(repertoire, link);
            else
                link = &(*link)->next;
        }
    }
}

void repertoire_free(struct retired retired) {
    for (struct stretch *each = retired.stretches, *next; each; each = next) {
        next = each->next;
        stretch_release(each);
    }
    for (struct step *each = retired.steps, *next; each; each = next) {
        next = each->next;
        step_release(each);
    }
}

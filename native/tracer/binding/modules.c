#include "modules.h"

#include "../../lock.h"

_Static_assert(MOST_MODULES <= MODULES_PAGE_MASK + 1, "a place fits below a page's address");

struct module modules[MOST_MODULES], *modules_first, *modules_self;
atomic_uintptr_t modules_by_page[1024];

// Libraries that are part of a GPU's driver. Where a file lies says nothing: a car's own services
// live under /vendor too.
static const char *const driver_names[] = {"libOpenCL.",   "libOpenCL-", "libOpenCL_",
                                           "libGLES_mali", "libmali",    "libCB.",
                                           "libgsl.",      "libadreno",  "libPVROCL"};

// The linker's own lock keeps visitors apart. This one tells sanitizers so, and notices a visit
// from inside another, as from a signal handler.
static struct lock lock;

static bool is_taken[MOST_MODULES];
static uint64_t path_hashes[MOST_MODULES]; // an unloaded module's path can no longer be read

struct visit {
    void (*work)(void *, bool);
    void *state;
    struct module *unmatched; // what is left of the old list
    struct module **end;      // of the new one
    const struct module *root;
    bool is_first, is_whole, has_changed;
};

bool modules_is_drivers_name(const char *path) {
    const char *name = image_name(&(struct image){.path = path});
    for (size_t i = 0; i < COUNT(driver_names); i++)
        if (!strncmp(name, driver_names[i], strlen(driver_names[i])))
            return true;
    return false;
}

uint64_t modules_hash(const char *path) {
    uint64_t hash = 0;
    for (; path && *path; path++)
        hash = hash * 33 + (uint8_t)*path;
    return hash;
}

// The order stays, so this is nearly always the first that is left.
static struct module *take_known(struct visit *visit, const struct dl_phdr_info *loaded) {
    uint64_t hash = modules_hash(loaded->dlpi_name);
    for (struct module **link = &visit->unmatched, *each; (each = *link); link = &each->next) {
        if (each->image.segments == (const void *)loaded->dlpi_phdr &&
            each->image.path == (loaded->dlpi_name ?: "") && path_hashes[each - modules] == hash) {
            *link = each->next;
            each->is_new = false;
            return each;
        }
    }
    return NULL;
}

static struct module *add(struct visit *visit, const struct dl_phdr_info *loaded) {
    size_t place = 1;
    while (place < MOST_MODULES && is_taken[place])
        place++;
    if (place == MOST_MODULES)
        return NULL;
    struct module *module = &modules[place];
    struct image image = image_of(loaded);
    is_taken[place] = visit->has_changed = true;
    path_hashes[place] = modules_hash(loaded->dlpi_name);
    visit->root = visit->root ?: module;
    *module = (struct module){.image = image,
                              .root = visit->root,
                              .is_new = true,
                              .is_first = visit->is_first,
                              .is_drivers = modules_is_drivers_name(image.path),
                              .next_definition = image_symbol(&image, "clprobe_next")};
    if (image_holds(&image, (const void *)modules_visit))
        modules_self = module;
    return module;
}

static int note(struct dl_phdr_info *loaded, size_t size, void *state) {
    (void)size;
    struct visit *visit = state;
    struct module *module = take_known(visit, loaded) ?: add(visit, loaded);
    if (module) {
        *visit->end = module;
        visit->end = &module->next;
    }
    visit->is_whole &= module != NULL;
    return 0;
}

static void update(struct visit *visit) {
    visit->unmatched = modules_first;
    visit->end = &modules_first;
    visit->is_first = !modules_first;
    dl_iterate_phdr(note, visit);
    *visit->end = NULL;
    for (struct module *gone = visit->unmatched; gone; gone = gone->next)
        is_taken[gone - modules] = false;
    if (visit->unmatched) {
        FOR_EACH_MODULE(module) {
            if (!is_taken[module->root - modules])
                module->root = module;
        }
    }
    for (size_t i = 0; (visit->has_changed || visit->unmatched) && i < COUNT(modules_by_page); i++)
        atomic_store_explicit(&modules_by_page[i], 0, memory_order_relaxed);
}

static int under_linkers_lock(struct dl_phdr_info *loaded, size_t size, void *state) {
    (void)loaded, (void)size;
    struct visit *visit = state;
    if (lock_try(&lock)) {
        update(visit);
        visit->work(visit->state, visit->is_whole);
        lock_release(&lock);
    }
    return 1;
}

void modules_visit(void (*work)(void *, bool), void *state) {
    dl_iterate_phdr(under_linkers_lock,
                    &(struct visit){.work = work, .state = state, .is_whole = true});
}

struct module *modules_holding(const void *address) {
    FOR_EACH_MODULE(module) {
        if (image_holds(&module->image, address))
            return module;
    }
    return NULL;
}

struct module *modules_defining(const char *name) {
    FOR_EACH_MODULE(module) {
        if (!module->next_definition && image_symbol(&module->image, name))
            return module;
    }
    return NULL;
}

bool modules_precede(const struct module *one, const struct module *other) {
    while (one && one->next != other)
        one = one->next;
    return one;
}

struct module *modules_remember(const void *address) {
    struct module *module = modules_holding(address) ?: &modules[0];
    uintptr_t page = (uintptr_t)address | MODULES_PAGE_MASK;
    modules_by_page[hash_slot(page, COUNT(modules_by_page))] =
        page - MODULES_PAGE_MASK + (uintptr_t)(module - modules);
    return module;
}

void modules_abandon(void) {
    lock_release(&lock);
}

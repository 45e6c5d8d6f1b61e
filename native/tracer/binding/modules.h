// The program and its loaded libraries, each a *module*, and what we know about each.
#pragma once

#include "../hash.h"
#include "image.h"
#include "library.h"

enum { MOST_MODULES = 2048 };

struct module {
    struct image image;
    struct module *next;       // in the order of loading
    const struct module *root; // the one that was asked for, when this one was loaded with it
    bool is_new;               // the latest look at the list has found it
    bool is_first;             // it was there at the first look
    bool is_deep;              // RTLD_DEEPBIND: its own libraries come before ours
    bool is_drivers;           // by its name, or because the driver loaded it
    bool is_examined;
    atomic_bool is_wrapper; // its OpenCL functions only call pointers from our dlsym
    // In a library of clprobe's: the next definition of a function, after that library's own.
    void *(*next_definition)(const char *name);
    _Atomic(const struct library *) library; // where its calls to our exports go
    // Where it has found each function with RTLD_DEFAULT: a place in `libraries` plus one, or 0.
    atomic_uchar default_libraries[FUNCTION_COUNT];
};

bool modules_is_drivers_name(const char *path);
uint64_t modules_hash(const char *path);

// Brings the list up to date, and calls `work` while nothing can be loaded or unloaded. `work` must
// not call the dynamic linker or the driver. It is told whether the list has room for every module.
void modules_visit(void (*work)(void *state, bool is_whole), void *state);

// These are for use during a visit.
extern struct module *modules_first, *modules_self;
#define FOR_EACH_MODULE(module) \
    for (struct module *module = modules_first; module; module = module->next)
struct module *modules_holding(const void *address);
struct module *modules_defining(const char *name); // the first, leaving out clprobe's own
bool modules_precede(const struct module *one, const struct module *other);

// The answer for each page of code that was lately asked about: the page's address, with a place
// in `modules` in its low bits. Place 0 stands for code in no module.
enum { MODULES_PAGE_MASK = 0xFFF };
extern atomic_uintptr_t modules_by_page[1024];
extern struct module modules[MOST_MODULES];

// The module that holds an address, without a lock. NULL unless modules_remember has been asked.
ALWAYS_INLINE struct module *modules_recall(const void *address) {
    uintptr_t page = (uintptr_t)address | MODULES_PAGE_MASK;
    uintptr_t known = atomic_load_explicit(
        &modules_by_page[hash_slot(page, COUNT(modules_by_page))], memory_order_acquire);
    return (known | MODULES_PAGE_MASK) == page ? &modules[known & MODULES_PAGE_MASK] : NULL;
}

// During a visit. Never NULL.
struct module *modules_remember(const void *address);

void modules_abandon(void);

#include "image.h"

#if __STDC_HOSTED__
#include <sys/auxv.h>
#endif

// Entries of the dynamic section.
enum {
    TAG_NEEDED = 1,
    TAG_CALLS_SIZE = 2,
    TAG_HASH = 4,
    TAG_STRINGS = 5,
    TAG_SYMBOLS = 6,
    TAG_SONAME = 14,
    TAG_CALLS = 23, // the relocations of functions that are only called
    TAG_GNU_HASH = 0x6ffffef5,
#ifdef __LP64__
    TAG_POINTERS = 7, // all other relocations
    TAG_POINTERS_SIZE = 8,
    TAG_RELATIVE_COUNT = 0x6ffffff9, // those that come first among them, and name no symbol
#else
    TAG_POINTERS = 17,
    TAG_POINTERS_SIZE = 18,
    TAG_RELATIVE_COUNT = 0x6ffffffa,
#endif
};
enum { SYMBOL_SHIFT = sizeof(void *) == 8 ? 32 : 8, BINDING_WEAK = 2 };

struct entry {
    uintptr_t tag, value;
};

#define FOR_EACH_SEGMENT(segment, image)                        \
    for (const struct elf_segment *segment = (image)->segments; \
         segment < (image)->segments + (image)->segment_count; segment++)

struct image image_of(const struct dl_phdr_info *loaded) {
    struct image image = {.path = loaded->dlpi_name ?: "",
                          .bias = loaded->dlpi_addr,
                          .start = UINTPTR_MAX,
                          .segments = (const void *)loaded->dlpi_phdr,
                          .segment_count = loaded->dlpi_phnum};
    FOR_EACH_SEGMENT(segment, &image) {
        if (segment->type == SEGMENT_LOAD) {
            image.start = MIN(image.start, image.bias + segment->address);
            image.end = MAX(image.end, image.bias + segment->address + segment->size_in_memory);
        }
    }
    return image;
}

const char *image_name(const struct image *image) {
    const char *path = image->path ?: "", *slash = strrchr(path, '/');
    return slash ? slash + 1 : *path ? path : "the program";
}

static const struct entry *entries_of(const struct image *image) {
    static const struct entry none;
    FOR_EACH_SEGMENT(segment, image) {
        if (segment->type == SEGMENT_DYNAMIC)
            return (const void *)(image->bias + segment->address);
    }
    return &none;
}

static uintptr_t number(const struct image *image, uintptr_t tag) {
    const struct entry *entry = entries_of(image);
    while (entry->tag && entry->tag != tag)
        entry++;
    return entry->tag ? entry->value : 0;
}

// glibc adds the bias to these in place, and Android does not.
static const void *table(const struct image *image, uintptr_t tag) {
    uintptr_t address = number(image, tag);
    return (const void *)(!address || address >= image->start ? address : address + image->bias);
}

// The symbols among which one of this name must be. GNU's table sorts them into buckets.
static void candidates(const struct image *image, const char *name, size_t *first, size_t *end) {
    const uint32_t *plain = table(image, TAG_HASH), *gnu = table(image, TAG_GNU_HASH);
    *first = 0;
    *end = plain && !gnu ? plain[1] : 0;
    if (!gnu || !gnu[0])
        return;
    uint32_t hash = 5381, bucket_count = gnu[0], first_sorted = gnu[1], filter_words = gnu[2];
    for (; *name; name++)
        hash = hash * 33 + (uint8_t)*name;
    const uint32_t *buckets = (const void *)((const uintptr_t *)(gnu + 4) + filter_words);
    const uint32_t *hashes = buckets + bucket_count;
    *first = *end = buckets[hash % bucket_count];
    for (bool is_last = !*first; !is_last; ++*end)
        is_last = hashes[*end - first_sorted] & 1;
}

void *image_symbol(const struct image *image, const char *name) {
    const struct elf_symbol *symbols = table(image, TAG_SYMBOLS);
    const char *strings = table(image, TAG_STRINGS);
    size_t at, end;
    for (candidates(image, name, &at, &end); at < end; at++)
        if (symbols[at].section && !strcmp(strings + symbols[at].name, name))
            return (void *)(image->bias + symbols[at].value);
    return NULL;
}

struct imports image_imports(const struct image *image) {
    const struct elf_relocation *calls = table(image, TAG_CALLS);
    const struct elf_relocation *pointers = table(image, TAG_POINTERS);
    struct imports imports = {.bias = image->bias,
                              .symbols = table(image, TAG_SYMBOLS),
                              .strings = table(image, TAG_STRINGS),
                              .lists = {{calls, 0, number(image, TAG_CALLS_SIZE) / sizeof *calls},
                                        {pointers, number(image, TAG_RELATIVE_COUNT),
                                         number(image, TAG_POINTERS_SIZE) / sizeof *pointers}}};
    return imports;
}

bool image_next_import(struct imports *imports) {
    for (size_t i = 0; i < COUNT(imports->lists); i++) {
        for (__auto_type list = &imports->lists[i]; list->next < list->count;) {
            const struct elf_relocation *relocation = &list->relocations[list->next++];
            const struct elf_symbol *symbol = &imports->symbols[relocation->info >> SYMBOL_SHIFT];
            if (symbol->name && !symbol->section) {
                imports->now = (struct import){imports->strings + symbol->name,
                                               (void **)(imports->bias + relocation->offset),
                                               symbol->info >> 4 == BINDING_WEAK};
                return true;
            }
        }
    }
    return false;
}

bool image_uses(const struct image *image, const char *name) {
    FOR_EACH_IMPORT(import, image) {
        if (!strcmp(import.now.name, name))
            return true;
    }
    return false;
}

bool image_is_called(const struct image *image, const char *name) {
    uintptr_t soname = number(image, TAG_SONAME);
    return !strcmp(name, image->path) ||
           (soname && !strcmp(name, (const char *)table(image, TAG_STRINGS) + soname));
}

bool image_needs(const struct image *image, const struct image *other) {
    const char *strings = table(image, TAG_STRINGS);
    for (const struct entry *entry = entries_of(image); entry->tag; entry++)
        if (entry->tag == TAG_NEEDED && (image_is_called(other, strings + entry->value) ||
                                         !strcmp(image_name(other), strings + entry->value)))
            return true;
    return false;
}

bool image_mentions(const struct image *image, const char *text) {
    FOR_EACH_SEGMENT(segment, image) {
        int access = segment->flags & (SEGMENT_READABLE | SEGMENT_WRITABLE);
        if (segment->type == SEGMENT_LOAD && access == SEGMENT_READABLE &&
            memmem((void *)(image->bias + segment->address), segment->size, text, strlen(text)))
            return true;
    }
    return false;
}

// The kernel adds 0 to it, and refuses where the program would fault.
static bool is_writable(void **slot) {
    enum { FUTEX_WAKE_OP_PRIVATE = 133, ADD_ZERO = 1 << 28 };
    int unwatched = 0;
    return syscall(SYS_futex, &unwatched, FUTEX_WAKE_OP_PRIVATE, 0, NULL, slot, ADD_ZERO) >= 0;
}

// The linker makes most slots read-only when it has filled them. Until then it must find them
// writable, so the page is left as it was found.
bool image_redirect(void **slot, void *address) {
    size_t page_size = getauxval(AT_PAGESZ);
    void *page = (void *)((uintptr_t)slot & -page_size);
    bool is_protected = !is_writable(slot);
    if (is_protected && mprotect(page, page_size, PROT_READ | PROT_WRITE))
        return false;
    __atomic_store_n(slot, address, __ATOMIC_RELEASE);
    if (is_protected)
        mprotect(page, page_size, PROT_READ);
    return true;
}

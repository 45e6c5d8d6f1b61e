// There is no lock here, since the dynamic linker may hold its own while it calls us. Two threads
// that race may fill two equal tables, which does no harm.
#include "library.h"

struct library libraries[MOST_LIBRARIES];

static atomic_uint claimed;
static atomic_bool is_ready[MOST_LIBRARIES];

const struct library *library_find(enum function function, const void *address) {
    for (size_t i = 0; i < MOST_LIBRARIES; i++) {
        const void *known = is_ready[i] ? library_address(&libraries[i], function) : NULL;
        if (known && (!address || known == address))
            return &libraries[i];
    }
    return NULL;
}

static const struct library *add(enum function function, void *address, library_lookup *lookup,
                                 void *source, const struct library *parent) {
    unsigned slot = claimed < MOST_LIBRARIES ? claimed++ : MOST_LIBRARIES;
    if (slot >= MOST_LIBRARIES)
        return NULL;
    struct library *library = &libraries[slot];
    for (enum function each = 0; each < FUNCTION_COUNT; each++)
        library->cl.address[each] =
            parent ? library_address(parent, each) : lookup(source, opencl_names[each]);
    library->cl.address[function] = address;
    library->family = parent ? parent->family : library;
    is_ready[slot] = true;
    return library;
}

const struct library *library_bind(enum function function, void *address, library_lookup *lookup,
                                   void *source) {
    return library_find(function, address) ?: add(function, address, lookup, source, NULL);
}

const struct library *library_extend(enum function function, void *address,
                                     const struct library *parent) {
    void **entry = &libraries[parent - libraries].cl.address[function], *known = NULL;
    if (__atomic_compare_exchange_n(entry, &known, address, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST))
        return parent;
    return library_find(function, address) ?: add(function, address, NULL, NULL, parent);
}

const struct library *library_with(enum function function) {
    return library_find(function, NULL);
}

bool library_is_ready(const struct library *library) {
    return is_ready[library - libraries];
}

void library_note_forwarder(const struct library *library, enum function function) {
    libraries[library - libraries].forwards[function] = true;
}

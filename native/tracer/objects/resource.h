// What launches depend on: buffers, images, samplers and programs.
//
// A driver may give a new object the address of a freed one, so equal handles prove nothing. And a
// *view*, which is a sub-buffer or an image made from a buffer, can mean the same as an earlier one
// at another address. So each resource has a serial number, and an identity.
#pragma once

#include "../../opencl.h"
#include "table.h"

// What an argument of a kernel can be.
enum kind {
    KIND_UNSET,  // or set in a way that we cannot repeat
    KIND_SHARED, // a pointer into shared virtual memory
    KIND_VALUE,
    KIND_LOCAL,
    KIND_NO_BUFFER,
    // The rest are resources.
    KIND_BUFFER,
    KIND_SUB_BUFFER,
    KIND_IMAGE, // in two dimensions
    KIND_IMAGE_OF_BUFFER,
    KIND_ROW_OF_BUFFER, // an image in one dimension
    KIND_SAMPLER,
    KIND_OTHER,
    KIND_PROGRAM,
};

// Laid out as cl_image_format and cl_image_desc, which types.h leaves opaque.
struct image_format {
    cl_uint order, type;
};
struct image_shape {
    cl_uint type;
    size_t width, height, depth, layers, row_pitch, slice_pitch;
    cl_uint levels, samples;
    cl_mem buffer;
};

struct resource {
    struct object object;
    const union opencl *cl;
    enum kind kind;
    uint64_t serial;            // no other resource has had it
    _Atomic(uint64_t) identity; // the same for all that mean the same
    struct resource *parent;    // of a view

    // These change under a lock of this file's.
    int dependents;       // its views or kernels that the program can still reach
    int pins;             // see resource_pin
    bool is_adopted;      // the program's last reference is now ours
    bool watches_views;   // the program has asked to be told when some view of it is freed
    atomic_bool is_ended; // nothing that means the same can be launched again
};

extern struct table resource_table;

static inline struct resource *resource_find(const void *handle) {
    return table_find(&resource_table, handle);
}

// For a view, `description` is a hash of all that tells it from the other views of its parent.
struct resource *resource_add(const union opencl *cl, const void *handle, enum kind kind,
                              const void *parent, uint64_t description);

// A program is added when it is first met. NULL if memory has run out.
struct resource *resource_of_program(const union opencl *cl, cl_program program);

// Vendors have functions that make objects which we never see. Such a handle's stand-in for a
// serial number changes whenever one is released there.
uint64_t resource_generation(const void *handle);

void resource_retain(const void *handle);

// What follows from the program's release of a resource, or of a kernel.
struct release {
    bool is_adopted; // the driver must not be told
    bool ends_pins;  // a pinned resource has ended, so whoever pinned it must let go
};
struct release resource_release(const void *handle);

void resource_add_kernel(struct resource *program);
struct release resource_remove_kernel(struct resource *program);

// The program is about to be built again, which changes what its kernels mean.
struct release resource_rebuild(cl_program program);

// The program has set a destructor callback, so no other view can stand in for this one.
void resource_watch(const void *handle);

// Keeps a resource and its parents alive, even if the program releases them. NULL if this one has
// been released already. Unpinning may call the driver, so no lock may be held for that.
struct resource *resource_pin(const void *handle, uint64_t serial);
void resource_unpin(struct resource *resource);

// For a pinned resource: whether it, or one of its parents, has ended.
bool resource_has_ended(const struct resource *resource);

void resource_abandon(void);

// A run: launches that follow each other on a queue, written down so exactly that two runs do the
// same if their bytes are equal. And a saved run, which the driver can replay.
#pragma once

#include "../../replayer.h"
#include "../objects/kernel.h"

struct run {
    struct bytes bytes;
    uint32_t launches;
};

struct saved_run {
    struct run run;
    // Each launch has a private copy of its kernel. So it keeps its own arguments whatever the
    // program does to the original, and any thread can send it.
    struct range *ranges;
    void *recording;
};

// False if memory has run out.
bool run_append(struct run *run, const struct kernel *kernel, const struct range *range);
uint64_t run_hash(const struct run *run);

// Whether the run may use this kernel or memory object.
bool run_mentions(const struct run *run, const void *handle);

// False if the driver refuses any part of it.
bool run_save(struct saved_run *saved, const struct run *run, const struct replayer *replayer);
void run_discard(struct saved_run *saved, const struct replayer *replayer);

// Sends the first launches of a saved run one by one.
cl_int run_send_live(const struct saved_run *saved, uint32_t count,
                     const struct replayer *replayer);

// The known-cost driver, for tests only. PoCL does the work; this adds chosen costs, habits and
// faults, and writes what it really spent in a ledger. Figures taken on it describe a simulation.
//
// Each knob is a variable: `enqueue_us` is KNOWN_ENQUEUE_US. Unless noted, it is 0 or empty.
// A *batch* is the kernels of one queue up to a read, a map, a marker or a clFinish.
#pragma once

// clang-format off
#define NUMBER_KNOBS(X) \
    /* CPU burnt by the caller */ \
    X(enqueue_us)       /* in each launch */ \
    X(profiling_us)     /* more, in each launch on a queue with profiling */ \
    X(leak_ns)          /* more, for each kernel's event that has not been released */ \
    X(resize_us)        /* more, if the local size is not that of the kernel's last launch */ \
    X(stall_every)      /* 3 ms more, in every Nth launch */ \
    X(flush_us)         /* in clFlush */ \
    X(arg_us)           /* in clSetKernelArg */ \
    X(marker_us)        /* in each marker */ \
    X(allocate_us)      /* in clCreateBuffer, and again in clReleaseMemObject */ \
    X(create_kernel_us) /* in clCreateKernel */ \
    X(write_us)         /* in each write, after any waiting */ \
    X(read_us)          /* in each read, or map for reading, after any waiting */ \
    X(map_us)           /* in each map with CL_MAP_WRITE, which fetches the old contents */ \
    X(build_us)         /* in each clBuildProgram of a program that was made from source */ \
    X(allocate_ioctls)  /* in clCreateBuffer, this many of kgsl's GPUOBJ_ALLOC, to /dev/null */ \
    X(sync_ioctls)      /* in each write, this many of its GPUOBJ_SYNC */ \
    /* CPU burnt by the driver's thread, "known-cost" */ \
    X(thread_us)        /* for each batch */ \
    X(kernel_thread_us) /* for each kernel */ \
    X(user_us)          /* for each kernel, all of it in this library's own code */ \
    X(system_us)        /* for each kernel, all of it in Linux */ \
    X(ioctls)           /* for each kernel, this many of kgsl's GPU_COMMAND, sent to /dev/null */ \
    X(idle_spin)        /* making the Nth queue starts "known-idle", which spins for ever */ \
    X(idle_ioctls)      /* and that thread spins on KFD's WAIT_EVENTS, sent to /dev/null */ \
    X(staging_us)       /* "known-staging", for each write that does not block */ \
    X(gated)            /* a kernel starts only once "known-cost" has handled it */ \
    /* Memory */ \
    X(leak_kb)          /* each launch leaks this much of the host's */ \
    /* Time on the device, which takes no CPU */ \
    X(device_us)        /* for each batch */ \
    X(kernel_us)        /* for each kernel; event profiling shows exactly what was planted */ \
    X(item_ns)          /* more, for each of the kernel's work-items */ \
    X(dma_us)           /* for each read, or map for reading */ \
    X(fast_after)       /* after this many kernels, each takes a quarter of its time */ \
    X(fast_every)       /* slow and fast stretches of this many kernels alternate */ \
    X(fast_first)       /* and the first stretch is a fast one */ \
    X(skip_kernels)     /* launches return at once and do nothing */ \
    /* Waiting */ \
    X(spin)             /* waits spin; 2 spins on sched_yield */ \
    X(spin_us)          /* but only for this long, and then they sleep */ \
    X(spin_after)       /* and only after this many kernels */ \
    X(throttle)         /* have throttle hints: waits on a queue made with LOW always sleep */ \
    X(lazy)             /* no kernel starts before a flush or a wait */ \
    X(sync_read)        /* a non-blocking read waits as a blocking one does */ \
    X(depth)            /* a launch waits while this many of its queue's are unfinished */ \
    X(release_waits)    /* clReleaseMemObject waits for the last queue that got a kernel */ \
    X(gl_waits)         /* clEnqueueReleaseGLObjects waits for its queue; no GL is involved */ \
    X(count_looks)      /* the ledger counts the looks at an event's status */ \
    X(callback_waits)   /* "known-events" waits for each callback's event, by `spin` */ \
    X(callback_late_us) /* "known-events" delivers each callback this late */ \
    X(callback_linger_ms) /* "known-linger" spins until this long after the last one was set */ \
    /* Recordings. A replay costs the caller `replay_us`, and the thread as much as one kernel. */ \
    X(replay_us)        /* by default, enqueue_us */ \
    X(replayed_ns)      /* more, for each kernel in the recording; by default 1000 */ \
    X(most_recorded)    /* the most kernels in one of Qualcomm's recordings; by default 50 */ \
    X(records_only)     /* a recording silently keeps only its first N kernels */ \
    X(extensions)       /* have both kinds of recording, and throttle hints */ \
    X(fault_at)         /* see `fault` */

#define TEXT_KNOBS(X) \
    X(name)             /* be a GPU of this name */ \
    X(vendor) \
    X(version) \
    X(platform)         /* with `version`, hides that this is PoCL */ \
    X(named_us)         /* in place of kernel_us, for some kernels: "grow:1000,flip:3000" */ \
    X(recording)        /* khr (the default), qcom, none, or advertised: qcom with no functions */ \
    X(updates)          /* what a Qualcomm replay does with changed arguments and sizes: they hold \
                           for that replay (the default), or are kept, refused or ignored */ \
    X(pocl)             /* the library to stand on, if not the system's PoCL */ \
    X(ledger)           /* the file for the ledger, whose letters __init__.py explains */ \
    X(fault)            /* one of those below */
// clang-format on

// Faults begin with the Nth call of their kind, where N is `fault_at`:
//   crash, hang, or an error's code   in clEnqueueReadBuffer
//   stale              every other non-blocking read leaves the host's memory as it was
//   enqueue-hang       a launch never returns
//   lost-callback      a callback is accepted and never comes
//   replay-crash       a replay raises SIGSEGV
//   replay-hang        a replay never returns
//   refused-recording  only the Nth recording refuses its kernels; all do, without `fault_at`
// These hold from the start:
//   build              a build fails if its source has a variable called `turns`
//   arithmetic         in a kernel's source, `sum +=` and `] +=` subtract
//   stale-replay       a recording's first kernel sees its buffers as they were when recorded

struct knobs {
#define X(name) long name;
    NUMBER_KNOBS(X)
#undef X
#define X(name) const char *name;
    TEXT_KNOBS(X)
#undef X
};

extern struct knobs knobs;

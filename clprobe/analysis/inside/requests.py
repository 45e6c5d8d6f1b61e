"""The names and purposes of GPU drivers' ioctls.

A request is its type, which names the driver, and its number: 0x094a is kgsl's number 0x4a. The
numbers are those of the kernels' headers: msm_kgsl.h, hgsl.h, mali_kbase_ioctl.h, kfd_ioctl.h and
drm/*.h. Freeing counts as "allocate", and unmapping as "map", since one remedy serves both.
"""

from collections.abc import Iterable

Known = tuple[str, str | None]  # a name and a purpose


def _table(first: int, prefix: str, **by_purpose: str) -> dict[int, Known]:
    """Each purpose lists NAME=number, in hexadecimal and counted from `first`."""
    return {
        first + int(number, 16): (
            prefix + name,
            None if purpose == "other" else purpose.replace("_", " "),
        )
        for purpose, listed in by_purpose.items()
        for name, number in (each.split("=") for each in listed.split())
    }


_KGSL = _table(
    0x0900,
    "IOCTL_KGSL_",
    submit="""RINGBUFFER_ISSUEIBCMDS=10 SUBMIT_COMMANDS=3d GPU_COMMAND=4a GPU_SPARSE_COMMAND=55
        GPU_AUX_COMMAND=57 RECURRING_COMMAND=5f""",
    wait="""DEVICE_WAITTIMESTAMP=06 DEVICE_WAITTIMESTAMP_CTXTID=07 CMDSTREAM_READTIMESTAMP=11
        CMDSTREAM_READTIMESTAMP_CTXTID=16 TIMESTAMP_EVENT=33 TIMELINE_WAIT=59 TIMELINE_QUERY=5a""",
    allocate="""CMDSTREAM_FREEMEMONTIMESTAMP=12 CMDSTREAM_FREEMEMONTIMESTAMP_CTXTID=17
        SHAREDMEM_FREE=21 GPUMEM_ALLOC=2f GPUMEM_ALLOC_ID=34 GPUMEM_FREE_ID=35 GPUOBJ_ALLOC=45
        GPUOBJ_FREE=46 SPARSE_PHYS_ALLOC=50 SPARSE_PHYS_FREE=51 SPARSE_VIRT_ALLOC=52
        SPARSE_VIRT_FREE=53""",
    map="MAP_USER_MEM=15 GPUOBJ_IMPORT=48 SPARSE_BIND=54 GPUMEM_BIND_RANGES=56",
    sync_caches="""SHAREDMEM_FLUSH_CACHE=24 GPUMEM_SYNC_CACHE=37 GPUMEM_SYNC_CACHE_BULK=3c
        GPUOBJ_SYNC=49""",
    other="""DEVICE_GETPROPERTY=02 DRAWCTXT_CREATE=13 DRAWCTXT_DESTROY=14 SETPROPERTY=32
        GPUMEM_GET_INFO=36 PERFCOUNTER_GET=38 PERFCOUNTER_PUT=39 PERFCOUNTER_QUERY=3a
        PERFCOUNTER_READ=3b SYNCSOURCE_CREATE=40 SYNCSOURCE_DESTROY=41 SYNCSOURCE_CREATE_FENCE=42
        SYNCSOURCE_SIGNAL_FENCE=43 GPUOBJ_INFO=47 GPUOBJ_SET_INFO=4c TIMELINE_CREATE=58
        TIMELINE_SIGNAL=5b TIMELINE_FENCE_GET=5c TIMELINE_DESTROY=5d""",
)
# Qualcomm's driver for an Android that runs in a virtual machine, as in many cockpits.
_HGSL = _table(
    0x6800,
    "HGSL_IOCTL_",
    submit="ISSUE_CMDS=05 ISSUE_IB=20 ISSUIB_WITH_ALLOC_LIST=21",
    wait="""WAIT_TIMESTAMP=12 TIMELINE_QUERY=1a TIMELINE_WAIT=1c READ_TIMESTAMP=2a
        CHECK_TIMESTAMP=2b SYNCOBJ_WAIT_MULTIPLE=2c""",
    allocate="MEM_ALLOC=25 MEM_FREE=26",
    map="MEM_MAP_SMMU=27 MEM_UNMAP_SMMU=28",
    sync_caches="MEM_CACHE_OPERATION=29",
    other="""DBQ_GETSTATE=01 DBQ_INIT=02 DBQ_ASSIGN=03 DBQ_RELEASE=04 CTXT_CREATE=10
        CTXT_DESTROY=11 HSYNC_FENCE_CREATE=13 ISYNC_TIMELINE_CREATE=14 ISYNC_TIMELINE_DESTROY=15
        ISYNC_FENCE_CREATE=16 ISYNC_FENCE_SIGNAL=17 ISYNC_FORWARD=18 TIMELINE_CREATE=19
        TIMELINE_SIGNAL=1b MEM_GET_FD=1d HYP_GENERIC_TRANSACTION=22 GET_SHADOWTS_MEM=23
        PUT_SHADOWTS_MEM=24 SET_METAINFO=2d GET_SYSTEM_TIME=2e PERFCOUNTER_READ=33""",
)
# AMD's driver for computing. Programs submit to it through memory, with no ioctl.
_KFD = _table(
    0x4B00,
    "AMDKFD_IOC_",
    wait="WAIT_EVENTS=0c",
    allocate="ALLOC_MEMORY_OF_GPU=16 FREE_MEMORY_OF_GPU=17",
    map="MAP_MEMORY_TO_GPU=18 UNMAP_MEMORY_FROM_GPU=19 IMPORT_DMABUF=1d SVM=20",
    other="""GET_VERSION=01 CREATE_QUEUE=02 DESTROY_QUEUE=03 GET_CLOCK_COUNTERS=05 UPDATE_QUEUE=07
        CREATE_EVENT=08 DESTROY_EVENT=09 SET_EVENT=0a RESET_EVENT=0b""",
)
_KBASE = _table(
    0x8000,
    "KBASE_IOCTL_",
    submit="JOB_SUBMIT=02 CS_QUEUE_KICK=25 KCPU_QUEUE_ENQUEUE=2f",
    allocate="MEM_ALLOC=05 MEM_FREE=07 MEM_COMMIT=14 MEM_ALLOC_EX=3b",
    map="MEM_ALIAS=15 MEM_IMPORT=16 STICKY_RESOURCE_MAP=1d STICKY_RESOURCE_UNMAP=1e",
    sync_caches="MEM_SYNC=0f",
    other="""SET_FLAGS=01 GET_GPUPROPS=03 MEM_QUERY=06 DISJOINT_QUERY=0c MEM_JIT_INIT=0e
        MEM_FIND_CPU_OFFSET=10 GET_CONTEXT_ID=11 MEM_FLAGS_CHANGE=17 STREAM_CREATE=18
        FENCE_VALIDATE=19 MEM_PROFILE_ADD=1b MEM_FIND_GPU_START_AND_OFFSET=1f CS_QUEUE_REGISTER=24
        CS_QUEUE_BIND=27 CS_QUEUE_TERMINATE=29 CS_QUEUE_GROUP_TERMINATE=2b CS_EVENT_SIGNAL=2c
        KCPU_QUEUE_CREATE=2d KCPU_QUEUE_DELETE=2e GET_CPU_GPU_TIMEINFO=32
        CS_QUEUE_GROUP_CREATE=3a""",
)
_DRM = _table(
    0x6400,
    "DRM_IOCTL_",
    wait="WAIT_VBLANK=3a SYNCOBJ_WAIT=c3 SYNCOBJ_TIMELINE_WAIT=ca SYNCOBJ_QUERY=cb",
    allocate="GEM_CLOSE=09 MODE_CREATE_DUMB=b2 MODE_DESTROY_DUMB=b4",
    map="PRIME_HANDLE_TO_FD=2d PRIME_FD_TO_HANDLE=2e MODE_MAP_DUMB=b3",
    other="""VERSION=00 GET_CAP=0c MODE_PAGE_FLIP=b0 MODE_ATOMIC=bc SYNCOBJ_CREATE=bf
        SYNCOBJ_DESTROY=c0 SYNCOBJ_HANDLE_TO_FD=c1 SYNCOBJ_FD_TO_HANDLE=c2 SYNCOBJ_RESET=c4
        SYNCOBJ_SIGNAL=c5 SYNCOBJ_TRANSFER=cc SYNCOBJ_TIMELINE_SIGNAL=cd""",
)
_DMA_BUF = _table(0x6200, "DMA_BUF_IOCTL_", sync_caches="SYNC=00")
_UNAMBIGUOUS = _KGSL | _HGSL | _KFD | _KBASE | _DRM | _DMA_BUF

_DRM_COMMANDS = 0x6440  # from here on, each DRM driver has numbers of its own
_DRM_DRIVERS = {
    "amdgpu": _table(
        _DRM_COMMANDS,
        "DRM_IOCTL_AMDGPU_",
        submit="BO_LIST=03 CS=04",
        wait="GEM_WAIT_IDLE=07 WAIT_CS=09 WAIT_FENCES=12 USERQ_WAIT=18",
        allocate="GEM_CREATE=00",
        map="GEM_MMAP=01 GEM_VA=08 GEM_USERPTR=11",
        other="CTX=02 INFO=05 GEM_METADATA=06 GEM_OP=10 VM=13 FENCE_TO_HANDLE=14 USERQ_SIGNAL=17",
    ),
    "msm": _table(
        _DRM_COMMANDS,
        "DRM_IOCTL_MSM_",
        submit="GEM_SUBMIT=06",
        wait="GEM_CPU_PREP=04 WAIT_FENCE=07",
        allocate="GEM_NEW=02 GEM_MADVISE=08",
        map="VM_BIND=0d",
        other="GET_PARAM=00 GEM_INFO=03 GEM_CPU_FINI=05 SUBMITQUEUE_NEW=0a SUBMITQUEUE_CLOSE=0b",
    ),
    "panfrost": _table(
        _DRM_COMMANDS,
        "DRM_IOCTL_PANFROST_",
        submit="SUBMIT=00",
        wait="WAIT_BO=01",
        allocate="CREATE_BO=02 MADVISE=08",
        map="MMAP_BO=03",
        sync_caches="SYNC_BO=0c",
        other="GET_PARAM=04 GET_BO_OFFSET=05",
    ),
    "panthor": _table(
        _DRM_COMMANDS,
        "DRM_IOCTL_PANTHOR_",
        submit="GROUP_SUBMIT=09",
        allocate="BO_CREATE=05",
        map="VM_BIND=03 BO_MMAP_OFFSET=06",
        sync_caches="BO_SYNC=0f",
        other="DEV_QUERY=00 VM_GET_STATE=04 GROUP_CREATE=07 GROUP_DESTROY=08 GROUP_GET_STATE=0a",
    ),
    "i915": _table(
        _DRM_COMMANDS,
        "DRM_IOCTL_I915_",
        submit="GEM_EXECBUFFER2=29",
        wait="GEM_BUSY=17 GEM_WAIT=2c",
        allocate="GEM_CREATE=1b GEM_MADVISE=26 GEM_CREATE_EXT=3c",
        map="GEM_MMAP=1e GEM_MMAP_GTT=24 GEM_USERPTR=33",
        sync_caches="GEM_SET_DOMAIN=1f",
        other="GETPARAM=06 REG_READ=31 GET_RESET_STATS=32 QUERY=39",
    ),
    "xe": _table(
        _DRM_COMMANDS,
        "DRM_IOCTL_XE_",
        submit="EXEC=09",
        wait="WAIT_USER_FENCE=0a",
        allocate="GEM_CREATE=01",
        map="GEM_MMAP_OFFSET=02 VM_BIND=05",
        other="DEVICE_QUERY=00 EXEC_QUEUE_GET_PROPERTY=08",
    ),
    "v3d": _table(
        _DRM_COMMANDS,
        "DRM_IOCTL_V3D_",
        submit="SUBMIT_CL=00 SUBMIT_TFU=06 SUBMIT_CSD=07 SUBMIT_CPU=0b",
        wait="WAIT_BO=01",
        allocate="CREATE_BO=02",
        map="MMAP_BO=03",
        other="GET_PARAM=04 GET_BO_OFFSET=05",
    ),
}


def describe_request(request: int, drm_drivers: Iterable[str]) -> Known | None:
    """None for an unknown request, and for one that two of the process's DRM drivers both have."""
    tables = [_UNAMBIGUOUS, *(_DRM_DRIVERS.get(name, {}) for name in drm_drivers)]
    meanings = [table[request] for table in tables if request in table]
    return meanings[0] if len(meanings) == 1 else None

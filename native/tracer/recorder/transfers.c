#include "transfers.h"

#include "maps.h"
#include "outputs.h"

static size_t pixel_size(const union opencl *cl, cl_mem image) {
    size_t size = 1;
    if (image && cl->clGetImageInfo)
        cl->clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof size, &size, NULL);
    return size;
}

// The layers of an array of one-dimensional images are rows, but lie a slice apart.
static bool is_array_of_rows(const union opencl *cl, cl_mem image) {
    enum { CL_MEM_TYPE = 0x1100, CL_MEM_OBJECT_IMAGE1D_ARRAY = 0x10F5 };
    cl_uint type = 0;
    if (image && cl->clGetMemObjectInfo)
        cl->clGetMemObjectInfo(image, CL_MEM_TYPE, sizeof type, &type, NULL);
    return type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
}

// What lies between the rows is the program's, or nobody's.
static struct host_rows rows_of(const union opencl *cl, const struct transfer_facts *facts) {
    const size_t *region = facts->region, *origin = facts->host_origin;
    if (!region)
        return (struct host_rows){facts->host, facts->bytes, 1, 1, 0, 0};
    struct host_rows rows = {facts->host,      region[0] * pixel_size(cl, facts->image),
                             region[1],        region[2],
                             facts->row_pitch, facts->slice_pitch};
    if (rows.slice_pitch && is_array_of_rows(cl, facts->image))
        rows.row_pitch = rows.slice_pitch;
    rows.row_pitch = rows.row_pitch ?: rows.length;
    rows.slice_pitch = rows.slice_pitch ?: rows.rows * rows.row_pitch;
    if (origin)
        rows.start += origin[0] + origin[1] * rows.row_pitch + origin[2] * rows.slice_pitch;
    return rows;
}

uint64_t transfers_add(struct accounts *accounts, const union opencl *cl, enum function function,
                       const struct transfer_facts *facts, bool is_blocking, int32_t queue,
                       cl_event event) {
    uint64_t bytes = transfers_volume(facts) * pixel_size(cl, facts->image);
    if (facts->phase == PHASE_UPLOAD)
        accounts->span->uploaded += (int64_t)bytes;
    if (facts->phase == PHASE_READBACK)
        accounts->span->downloaded += (int64_t)bytes;

    if (facts->map_flags)
        maps_add(accounts, facts->host, bytes, facts->map_flags, facts->phase);
    else if (facts->phase == PHASE_UPLOAD && !is_blocking && !maps_hold(facts->host))
        tallies_add_to_sum(accounts->tallies, SUM_ASYNC_UPLOADS, (int64_t)bytes);

    if (outputs_wanted && facts->phase == PHASE_READBACK &&
        (is_blocking || (event && !cl->clRetainEvent(event))))
        outputs_add((struct output){cl, queue, function, facts->host, rows_of(cl, facts),
                                    is_blocking ? NULL : event});
    return bytes;
}

// What every operator shares: the number type, and tensors in buffers or in images.
//
// A tensor is stored in blocks of four channels, and a work item computes one block of one pixel.
// A kernel takes its sources, its weights and its target, then each tensor's extent, then its own
// parameters. No shape is compiled in, so one build serves every operator of a kind.

#ifdef FP16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half4 real4;
#define convert_real4 convert_half4
#define read_image_real read_imageh
#define write_image_real write_imageh
#else
typedef float4 real4;
#define convert_real4 convert_float4
#define read_image_real read_imagef
#define write_image_real write_imagef
#endif

#ifdef IMAGES
// The blocks lie side by side.
__constant sampler_t NEAREST = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
#define SOURCE(t) __read_only image2d_t t
#define TARGET(t) __write_only image2d_t t
#define PLACE(t, at, block) (int2)((block) * t##_width + (at).x, (at).y)
#define LOAD(t, at, block) read_image_real(t, NEAREST, PLACE(t, at, block))
#define STORE(t, at, block, value) write_image_real(t, PLACE(t, at, block), value)
#else
// The blocks lie one after another.
#define SOURCE(t) __global const real4 *t
#define TARGET(t) __global real4 *t
#define PLACE(t, at, block) (((block) * t##_height + (at).y) * t##_width + (at).x)
#define LOAD(t, at, block) t[PLACE(t, at, block)]
#define STORE(t, at, block, value) t[PLACE(t, at, block)] = (value)
#endif

#define EXTENT(t) int t##_width, int t##_height
#define INSIDE(t, at) ((at).x >= 0 && (at).x < t##_width && (at).y >= 0 && (at).y < t##_height)

// A target larger than its source repeats it. That is how a stand-in sizes operators freely.
#define WRAP(t, at) (int2)(wrap((at).x, t##_width), wrap((at).y, t##_height))

int wrap(int position, int extent) {
    return position < extent ? position : position % extent;
}

// Declares this work item's `at` and `block`. The range is rounded up to whole work-groups.
#define LOCATE(t)                                                                                  \
    const int pixel = get_global_id(0), block = get_global_id(1);                                  \
    const int2 at = (int2)(pixel % t##_width, pixel / t##_width);                                  \
    if (at.y >= t##_height)                                                                        \
    return

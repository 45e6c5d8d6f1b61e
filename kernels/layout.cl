// Between the host's planar floats and the four-channel layout. The host's buffer holds `count`
// floats, `plane` for each channel. Where that is not the tensor's size, the smaller one repeats.

__kernel void from_planar(__global const float *planar, TARGET(target), EXTENT(target),
                          int channels, int plane, int count) {
    LOCATE(target);
    float lanes[4];
    for (int lane = 0; lane < 4; lane++) {
        const int channel = 4 * block + lane;
        const int index = wrap(channel * plane + wrap(pixel, plane), count);
        lanes[lane] = channel < channels ? planar[index] : 0.0f;
    }
    STORE(target, at, block, convert_real4(vload4(0, lanes)));
}

__kernel void to_planar(SOURCE(source), __global float *planar, EXTENT(source), int plane,
                        int count) {
    const int pixel = get_global_id(0), block = get_global_id(1);
    if (pixel >= plane)
        return;
    const int2 at = (int2)(pixel % source_width, wrap(pixel / source_width, source_height));
    float lanes[4];
    vstore4(convert_float4(LOAD(source, at, block)), 0, lanes);
    for (int lane = 0; lane < 4; lane++) {
        const int index = (4 * block + lane) * plane + pixel;
        if (index < count)
            planar[index] = lanes[lane];
    }
}

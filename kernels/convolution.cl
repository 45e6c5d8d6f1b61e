// Square windows over zero padding. Each block of the target has its own run of weights: the bias,
// then the taps row by row. Sums are kept in float, since long sums of halves drift.

real4 activate(float4 sum, int clip) {
    return convert_real4(clip ? clamp(sum, -1.0f, 1.0f) : sum);
}

// A tap is a 4x4 matrix for each block of the source.
__kernel void convolution(SOURCE(source), __global const real4 *weights, TARGET(target),
                          EXTENT(source), EXTENT(target), int window, int stride, int clip,
                          int source_blocks) {
    LOCATE(target);
    const int2 corner = WRAP(source, at * stride) - window / 2;
    weights += block * (1 + window * window * source_blocks * 4);
    float4 sum = convert_float4(weights[0]);
    for (int y = 0; y < window; y++) {
        for (int x = 0; x < window; x++) {
            const int2 tap = corner + (int2)(x, y);
            if (!INSIDE(source, tap))
                continue;
            __global const real4 *w = weights + 1 + (y * window + x) * source_blocks * 4;
            for (int b = 0; b < source_blocks; b++, w += 4) {
                const real4 v = LOAD(source, tap, b);
                sum += convert_float4(v.x * w[0] + v.y * w[1] + v.z * w[2] + v.w * w[3]);
            }
        }
    }
    STORE(target, at, block, activate(sum, clip));
}

// A tap is one factor for each channel.
__kernel void depthwise(SOURCE(source), __global const real4 *weights, TARGET(target),
                        EXTENT(source), EXTENT(target), int window, int stride, int clip) {
    LOCATE(target);
    const int2 corner = WRAP(source, at * stride) - window / 2;
    weights += block * (1 + window * window);
    float4 sum = convert_float4(weights[0]);
    for (int y = 0; y < window; y++) {
        for (int x = 0; x < window; x++) {
            const int2 tap = corner + (int2)(x, y);
            if (INSIDE(source, tap))
                sum += convert_float4(LOAD(source, tap, block) * weights[1 + y * window + x]);
        }
    }
    STORE(target, at, block, activate(sum, clip));
}

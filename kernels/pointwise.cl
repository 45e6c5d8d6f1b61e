// Operators that look at one pixel. `blend` holds a float's bits: the share of the result that
// replaces the source. The arithmetic is done whatever its value.

real4 blended(float4 source, float4 result, int blend) {
    return convert_real4(source + (result - source) * as_float(blend));
}

__kernel void sigmoid(SOURCE(source), TARGET(target), EXTENT(source), EXTENT(target), int blend) {
    LOCATE(target);
    const int2 from = WRAP(source, at);
    const float4 v = convert_float4(LOAD(source, from, block));
    STORE(target, at, block, blended(v, 1.0f / (1.0f + exp(-v)), blend));
}

__kernel void add(SOURCE(left), SOURCE(right), TARGET(target), EXTENT(left), EXTENT(right),
                  EXTENT(target), int blend) {
    LOCATE(target);
    const int2 from_left = WRAP(left, at), from_right = WRAP(right, at);
    const float4 v = convert_float4(LOAD(left, from_left, block));
    STORE(target, at, block, blended(v, v + convert_float4(LOAD(right, from_right, block)), blend));
}

// Across channels. Activations stay near 1, so exp() needs no shift against overflow.
__kernel void softmax(SOURCE(source), TARGET(target), EXTENT(source), EXTENT(target), int blend,
                      int blocks) {
    LOCATE(target);
    const int2 from = WRAP(source, at);
    float4 sums = 0.0f;
    for (int b = 0; b < blocks; b++)
        sums += exp(convert_float4(LOAD(source, from, b)));
    const float4 v = convert_float4(LOAD(source, from, block));
    STORE(target, at, block, blended(v, exp(v) / (sums.x + sums.y + sums.z + sums.w), blend));
}

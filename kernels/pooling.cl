// Pooling over square windows, and over the whole of each channel.

__kernel void max_pool(SOURCE(source), TARGET(target), EXTENT(source), EXTENT(target), int window,
                       int stride) {
    LOCATE(target);
    const int2 centre = WRAP(source, at * stride);
    const int2 first = max(centre - window / 2, (int2)0); // Oclgrind gets max(int2, int) wrong
    const int2 last = min(centre + window / 2, (int2)(source_width, source_height) - 1);
    real4 largest = LOAD(source, centre, block);
    for (int y = first.y; y <= last.y; y++)
        for (int x = first.x; x <= last.x; x++)
            largest = fmax(largest, LOAD(source, (int2)(x, y), block));
    STORE(target, at, block, largest);
}

__kernel void global_average(SOURCE(source), TARGET(target), EXTENT(source), EXTENT(target)) {
    LOCATE(target);
    float4 sum = 0.0f;
    for (int y = 0; y < source_height; y++)
        for (int x = 0; x < source_width; x++)
            sum += convert_float4(LOAD(source, (int2)(x, y), block));
    STORE(target, at, block, convert_real4(sum / (float)(source_width * source_height)));
}

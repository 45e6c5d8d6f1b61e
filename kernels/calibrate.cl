// Arithmetic and nothing else. On a CPU device, the threads that it keeps busy are the device's.
__kernel void calibrate(__global uint *sink, int turns) {
    uint state = get_global_id(0);
    for (int turn = 0; turn < turns; turn++)
        state = (state ^ state >> 7) * 1664525u + 1013904223u;
    if (get_global_id(0) == state) // all but never, but the compiler cannot know
        *sink = 0;
}

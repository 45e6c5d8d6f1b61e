// Operators that move values without changing them.

__kernel void slice(SOURCE(source), TARGET(target), EXTENT(source), EXTENT(target),
                    int first_block) {
    LOCATE(target);
    const int2 from = WRAP(source, at);
    STORE(target, at, block, LOAD(source, from, first_block + block));
}

__kernel void concat(SOURCE(front), SOURCE(back), TARGET(target), EXTENT(front), EXTENT(back),
                     EXTENT(target), int front_blocks) {
    LOCATE(target);
    if (block < front_blocks)
        STORE(target, at, block, LOAD(front, at, block));
    else
        STORE(target, at, block, LOAD(back, at, block - front_blocks));
}

// Nearest neighbour, in integers so that every device picks the same one.
__kernel void resize(SOURCE(source), TARGET(target), EXTENT(source), EXTENT(target)) {
    LOCATE(target);
    const int2 from = (int2)((ulong)at.x * source_width / target_width,
                             (ulong)at.y * source_height / target_height);
    STORE(target, at, block, LOAD(source, from, block));
}

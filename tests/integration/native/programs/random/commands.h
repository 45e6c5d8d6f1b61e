// Actions with plain launches, arguments and transfers.

ACTION(launch) {
    launch_on(lane, lane->queue, step, NULL, NULL);
}

ACTION(set_number) {
    SET(lane->kernels[step.kernel], 2, step.number);
}

// As a language model does with its position: it differs in every frame.
ACTION(launch_with_frame_number) {
    SET(lane->kernels[step.kernel], 2, lane->frame);
    launch(lane, step);
    set_number(lane, step);
}

ACTION(launch_with_moving_range) {
    step.number = lane->frame % 6;
    launch(lane, step);
}

ACTION(set_any_buffer) {
    set_buffer(lane, step.kernel, step.number % 2, step.buffer);
}

ACTION(flush) {
    note(lane, clFlush(lane->queue));
}

ACTION(finish) {
    note(lane, clFinish(lane->queue));
}

ACTION(copy) { // it fails if the two are the same
    note(lane, clEnqueueCopyBuffer(lane->queue, lane->buffers[step.buffer],
                                   lane->buffers[step.kernel], 0, 0, SIZE, 0, NULL, NULL));
}

ACTION(upload) {
    cl_uint values[ITEMS] = {0};
    values[step.number] = below(lane, 1000);
    note(lane, clEnqueueWriteBuffer(lane->queue, lane->buffers[step.buffer], true, 0, SIZE, values,
                                    0, NULL, NULL));
}

ACTION(download) {
    read_buffer(lane, step.buffer);
}

ACTION(map) {
    cl_mem buffer = lane->buffers[step.buffer];
    cl_uint *mapped = clEnqueueMapBuffer(lane->queue, buffer, true, CL_MAP_READ | CL_MAP_WRITE, 0,
                                         SIZE, 0, NULL, NULL, NULL);
    lane->digest = digest(lane->digest, mapped, ITEMS);
    mapped[0] = below(lane, 1000);
    note(lane, clEnqueueUnmapMemObject(lane->queue, buffer, mapped, 0, NULL, NULL));
}

ACTION(read_on_other_thread) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, read_all, lane));
    note(lane, pthread_join(thread, NULL));
}

ACTION(bad_launch) {
    note(lane,
         clEnqueueNDRangeKernel(lane->queue, lane->kernels[step.kernel], step.number % 2 ? 1 : 4,
                                NULL, (size_t[4]){48}, (size_t[4]){7}, 0, NULL, NULL));
}

ACTION(bad_argument) {
    note(lane, clSetKernelArg(lane->kernels[step.kernel], 2 + step.number % 2, 64, (char[64]){0}));
}

ACTION(pause_at_times) { // long enough for held launches to be sent unasked
    usleep(below(lane, 16) ? 0 : 12000);
}

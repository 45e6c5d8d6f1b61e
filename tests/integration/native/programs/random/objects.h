// Actions that make and release objects, and that use other kinds of argument than a buffer.

struct objects {
    cl_kernel paint, sample, view, shared;
    cl_mem image;
    cl_sampler samplers[2];
    cl_uint *svm;
    cl_mem views[64]; // PoCL crashes if one is released before its launch has run
    unsigned view_count;
};

static const cl_image_format four_numbers = {CL_RGBA, CL_UNSIGNED_INT32};

static void objects_open(struct lane *lane) {
    struct objects *objects = lane->objects = calloc(1, sizeof *objects);
    objects->paint = clCreateKernel(lane->program, "paint", NULL);
    objects->sample = clCreateKernel(lane->program, "sample", NULL);
    objects->view = clCreateKernel(lane->program, "view", NULL);
    objects->shared = clCreateKernel(lane->program, "blend", NULL);
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, .image_width = ITEMS / 2, .image_height = 1};
    objects->image = clCreateImage(context, CL_MEM_READ_WRITE, &four_numbers, &shape, NULL, NULL);
    for (int i = 0; i < 2; i++) // half of the reads fall outside the image, where these differ
        objects->samplers[i] =
            clCreateSampler(context, false, i ? CL_ADDRESS_CLAMP : CL_ADDRESS_CLAMP_TO_EDGE,
                            CL_FILTER_NEAREST, NULL);
    objects->svm = clSVMAlloc(context, CL_MEM_READ_WRITE, SIZE, 0);
    CHECK(clEnqueueSVMMemFill(lane->queue, objects->svm, &(cl_uint){9}, 4, SIZE, 0, NULL, NULL));
}

static void objects_end_frame(struct lane *lane) {
    while (lane->objects->view_count)
        note(lane, clReleaseMemObject(lane->objects->views[--lane->objects->view_count]));
}

static void objects_close(struct lane *lane) {
    struct objects *objects = lane->objects;
    cl_kernel kernels[] = {objects->paint, objects->sample, objects->view, objects->shared};
    for (int i = 0; i < 4; i++)
        note(lane, clReleaseKernel(kernels[i]));
    note(lane, clReleaseSampler(objects->samplers[0]) | clReleaseSampler(objects->samplers[1]));
    note(lane, clReleaseMemObject(objects->image));
    clSVMFree(context, objects->svm);
    free(objects);
}

// Under the lock that callbacks take. None of these calls waits, so that is safe.
ACTION(retain_and_release) {
    cl_kernel kernel = lane->kernels[step.kernel];
    cl_mem buffer = lane->buffers[step.buffer], spare = make_buffer(0);
    pthread_mutex_lock(&lane->lock);
    note(lane, clRetainKernel(kernel) | clRetainMemObject(buffer));
    note(lane, clReleaseKernel(kernel) | clReleaseMemObject(buffer) | clReleaseMemObject(spare));
    pthread_mutex_unlock(&lane->lock);
}

// The new buffer often gets the old one's address, and then the kernels' arguments look unchanged.
ACTION(remake_buffer) {
    if (step.number % 2)
        note(lane, clFinish(lane->queue));
    note(lane, clReleaseMemObject(lane->buffers[step.buffer]));
    lane->buffers[step.buffer] = make_buffer(below(lane, 1000));
    for (unsigned kernel = 0; kernel < KERNELS; kernel++)
        for (unsigned index = 0; index < 2; index++)
            if (lane->uses[kernel][index] == step.buffer)
                set_buffer(lane, kernel, index, step.buffer);
}

ACTION(remake_kernel) {
    note(lane, clReleaseKernel(lane->kernels[step.kernel]));
    make_kernel(lane, step.kernel, below(lane, 2));
}

ACTION(remake_queue) {
    note(lane, clFinish(lane->queue) ?: clReleaseCommandQueue(lane->queue));
    lane->queue = clCreateCommandQueue(context, device, 0, NULL);
}

static void launch_and_release(struct lane *lane, cl_kernel kernel) {
    launch_kernel(lane, kernel);
    note(lane, clReleaseKernel(kernel));
}

static cl_kernel new_kernel(struct lane *lane, struct step step, cl_mem to) {
    cl_kernel kernel = clCreateKernel(lane->program, "blend", NULL);
    SET(kernel, 0, to);
    SET(kernel, 1, lane->buffers[(step.buffer + 1) % BUFFERS]);
    SET(kernel, 2, step.number);
    return kernel;
}

ACTION(launch_new_kernel) {
    launch_and_release(lane, new_kernel(lane, step, lane->buffers[step.buffer]));
}

// A clone starts with its original's arguments, and then goes its own way.
ACTION(launch_clone) {
    cl_kernel clone = clCloneKernel(lane->kernels[step.kernel], NULL);
    if (step.number % 2)
        SET(clone, 2, step.buffer);
    launch_and_release(lane, clone);
}

// Now and then it is the other half, under what may be the same handle.
ACTION(launch_on_sub_buffer) {
    cl_buffer_region half = {(step.number + lane->frame / 11) % 2 * SIZE / 2, SIZE / 2};
    cl_mem part =
        clCreateSubBuffer(lane->buffers[step.buffer], 0, CL_BUFFER_CREATE_TYPE_REGION, &half, NULL);
    launch_and_release(lane, new_kernel(lane, step, part));
    note(lane, clReleaseMemObject(part));
}

ACTION(launch_on_image_of_buffer) {
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = ITEMS / 4,
                           .buffer = lane->buffers[(step.buffer + 1) % BUFFERS]};
    cl_mem image = clCreateImage(context, CL_MEM_READ_ONLY, &four_numbers, &shape, NULL, NULL);
    SET(lane->objects->view, 0, lane->buffers[step.buffer]);
    SET(lane->objects->view, 1, image);
    launch_kernel(lane, lane->objects->view);
    lane->objects->views[lane->objects->view_count++] = image;
}

ACTION(launch_with_sampler) {
    struct objects *objects = lane->objects;
    SET(objects->paint, 0, objects->image);
    SET(objects->paint, 1, lane->buffers[step.kernel]);
    launch_kernel(lane, objects->paint);
    SET(objects->sample, 0, lane->buffers[step.buffer]);
    SET(objects->sample, 1, objects->image);
    SET(objects->sample, 2, objects->samplers[(step.number + lane->frame / 13) % 2]);
    launch_kernel(lane, objects->sample);
}

// From a buffer to shared virtual memory, and back. The same argument is each in turn.
ACTION(launch_with_svm) {
    struct objects *objects = lane->objects;
    SET(objects->shared, 2, step.number);
    for (cl_uint index = 0; index < 2; index++) {
        note(lane, clSetKernelArgSVMPointer(objects->shared, index, objects->svm));
        SET(objects->shared, 1 - index, lane->buffers[step.buffer]);
        launch_kernel(lane, objects->shared);
    }
}

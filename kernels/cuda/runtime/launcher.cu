#include "kernels/cuda/runtime/launcher.cuh"

/* A kernel that is prepared in several ways is listed with the last. */
static void list_kernel(crk_context *context, const crk_launcher &launcher,
                        const cudaFuncAttributes &compiled) {
    size_t place = 0;
    while (place < context->kernel_count &&
           strcmp(context->kernels[place].name, launcher.name) != 0) {
        place++;
    }
    context->kernel_count += place == context->kernel_count;
    const double threads = (double)launcher.resident * launcher.block / context->multiprocessors;
    context->kernels[place] = {sizeof(crk_kernel_info),
                               launcher.name,
                               compiled.numRegs,
                               compiled.maxThreadsPerBlock,
                               launcher.block,
                               (int32_t)(compiled.sharedSizeBytes + launcher.shared_bytes),
                               threads / context->most_threads};
}

/* A launch has at most one attribute, for which `special` is the room. */
static cudaLaunchConfig_t configure(const crk_launcher &launcher, dim3 grid, cudaStream_t stream,
                                    cudaLaunchAttribute *special) {
    *special = {};
    if (launcher.cluster > 0) {
        special->id = cudaLaunchAttributeClusterDimension;
        special->val.clusterDim = {(unsigned)launcher.cluster, 1, 1};
    } else if (launcher.cooperative) {
        special->id = cudaLaunchAttributeCooperative;
        special->val.cooperative = 1;
    }
    return {grid,
            dim3(launcher.block),
            launcher.shared_bytes,
            stream,
            special,
            special->id != cudaLaunchAttributeIgnore};
}

/* A kernel's limits hold for all plans at once, so they are raised as far as they go. */
static crk_status raise_limits(const crk_context *context, const void *function,
                               const cudaFuncAttributes &compiled, size_t shared_bytes,
                               int cluster) {
    if (shared_bytes > (size_t)compiled.maxDynamicSharedSizeBytes) {
        CRK_CUDA(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      context->most_shared_bytes - (int)compiled.sharedSizeBytes),
                 "allowing a kernel more shared memory");
    }
    if (cluster > 0) {
        CRK_CUDA(cudaFuncSetAttribute(function, cudaFuncAttributeNonPortableClusterSizeAllowed, 1),
                 "allowing a kernel large clusters");
    }
    return CRK_OK;
}

static crk_status count_clusters(crk_launcher *launcher) {
    cudaLaunchAttribute special;
    const cudaLaunchConfig_t config = configure(*launcher, launcher->cluster, nullptr, &special);
    int clusters = 0;
    const cudaError_t error =
        cudaOccupancyMaxActiveClusters(&clusters, launcher->function, &config);
    if (error == cudaErrorInvalidClusterSize) {
        (void)cudaGetLastError(); /* a part of a GPU may be too small */
    } else {
        CRK_CUDA(error, "asking for a kernel's occupancy");
    }
    launcher->resident = clusters * launcher->cluster;
    return CRK_OK;
}

crk_status crk_prepare_launcher(crk_context *context, crk_launcher *launcher, const void *function,
                                const char *name, int wanted_block, size_t shared_bytes,
                                int cluster) {
    const crk_options &options = context->program->options;
    cudaFuncAttributes compiled;
    CRK_CUDA(cudaFuncGetAttributes(&compiled, function), "loading a kernel");
    const int most = compiled.maxThreadsPerBlock;
    if (options.block_threads > most) {
        return CRK_FAIL(CRK_ERROR_LAUNCH,
                        "a block of %d threads is beyond the limit of %d for the kernel %s, which "
                        "has %d registers a thread; force a smaller block, or none",
                        options.block_threads, most, name, compiled.numRegs);
    }
    const int block =
        options.block_threads > 0 ? options.block_threads : (int)crk_min(wanted_block, most);
    int blocks = 0;
    if (compiled.sharedSizeBytes + shared_bytes <= (size_t)context->most_shared_bytes) {
        CRK_TRY(raise_limits(context, function, compiled, shared_bytes, cluster));
        CRK_CUDA(
            cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, block, shared_bytes),
            "asking for a kernel's occupancy");
    }
    if (blocks == 0) {
        return CRK_FAIL(CRK_ERROR_LAUNCH,
                        "the kernel %s, with %d threads and %zu bytes of shared memory, is beyond "
                        "the limit of this GPU",
                        name, block, compiled.sharedSizeBytes + shared_bytes);
    }
    const int resident = blocks * context->multiprocessors;
    *launcher = {function,     name, block, cluster, resident, options.grid_blocks,
                 shared_bytes, false};
    CRK_TRY(cluster > 0 ? count_clusters(launcher) : CRK_OK);
    if (launcher->resident > 0) {
        list_kernel(context, *launcher, compiled);
    }
    return CRK_OK;
}

int crk_grid_for(const crk_launcher &launcher, int64_t blocks) {
    /* Blocks that wait their turn even out the load; past this many turns they add nothing. */
    const int64_t most = (int64_t)launcher.resident * 256;
    return launcher.forced_grid > 0 ? launcher.forced_grid : (int)crk_min(blocks, most);
}

crk_status crk_launch_grid(const crk_launcher &launcher, dim3 grid, const void *arguments,
                           cudaStream_t stream) {
    void *pointers[] = {const_cast<void *>(arguments)};
    cudaLaunchAttribute special;
    const cudaLaunchConfig_t config = configure(launcher, grid, stream, &special);
    const crk_status status = crk_cuda_check(
        cudaLaunchKernelExC(&config, launcher.function, pointers), "launching a kernel");
    if (status != CRK_OK) {
        crk_set_error("%s (%s, %u x %u blocks of %d threads)", crk_last_error(), launcher.name,
                      grid.x, grid.y, launcher.block);
    }
    return status;
}

/* The Criterion side of the harness. A suite is named after its back end, or `plain` for the GPU's
 * plain kernels, so that
 * --filter 'cuda/...' picks the tests of the GPU. */
#ifndef CRK_TESTS_COMPUTE_SUITE_H
#define CRK_TESTS_COMPUTE_SUITE_H

#include <criterion/criterion.h>

#include "tests/compute/cases.h"

/* Without a GPU, skips the test aloud, or fails it under CRYOKERN_REQUIRE_GPU=1. */
void require_gpu(void);

/* Fails the test if a check failed, or if it made none. */
void conclude(void);

#define ON_BACKEND(suite, which, name, call)                                                       \
    Test(suite, name) {                                                                            \
        crk_options options = options_for(which);                                                  \
        options.plain_kernels = strcmp(#suite, "plain") == 0;                                      \
        if (options.backend == CRK_BACKEND_CUDA) {                                                 \
            require_gpu();                                                                         \
        }                                                                                          \
        (call);                                                                                    \
        conclude();                                                                                \
    }

/* Each defines tests that make `call`, which sees the back end's `options`. */
#define ON_CUDA(name, call) ON_BACKEND(cuda, CRK_BACKEND_CUDA, name, call)
#define ON_PLAIN(name, call) ON_BACKEND(plain, CRK_BACKEND_CUDA, name, call)
#define ON_GPU(name, call) ON_CUDA(name, call) ON_PLAIN(name, call)
#define ON_CPU(name, call) ON_BACKEND(cpu, CRK_BACKEND_CPU, name, call)
#define ON_REFERENCE(name, call) ON_BACKEND(reference, CRK_BACKEND_REFERENCE, name, call)
#define ON_FAST(name, call) ON_CPU(name, call) ON_GPU(name, call)
#define ON_ALL(name, call) ON_REFERENCE(name, call) ON_FAST(name, call)

/* For a function that exists only in a build with CUDA. Any other build still lists its test, and
 * skips it before the call. */
#ifdef CRK_WITH_CUDA
#define WITH_CUDA_RUNTIME(function) function(options)
#else
#define WITH_CUDA_RUNTIME(function) check(false, #function, "built without CUDA")
#endif
#define ON_CUDA_RUNTIME(function) ON_CUDA(function, WITH_CUDA_RUNTIME(function))

/* A call that must fail with `status`, and with a message that holds `words`. */
#define REFUSES(call, status, words) check_refusal((call), (status), (words), #call)
bool check_refusal(crk_status found, crk_status wanted, const char *words, const char *label);

/* A call that must succeed. */
#define SUCCEEDS(call) check_refusal((call), CRK_OK, "", #call)

#endif

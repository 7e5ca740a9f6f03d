/* The one-call interface, built on plans like any caller's code. */
#include "common/error.h"

static crk_status check_background_exists(const crk_plan *plan, double radius) {
    crk_summary summary = {.size = sizeof summary};
    CRK_TRY(crk_plan_summary(plan, 0, &summary));
    if (summary.expected.edge + summary.expected.outside == 0) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "a radius of %g px leaves no background in a box of %lld x %lld x %lld px; "
                        "give a smaller one",
                        radius, (long long)summary.input.nx, (long long)summary.input.ny,
                        (long long)summary.input.nz);
    }
    return CRK_OK;
}

crk_status crk_soft_mask(float *images, crk_shape shape, int64_t count, double radius,
                         double edge) {
    const crk_step mask = crk_step_mask(radius, edge);
    const crk_batch batch = crk_batch_of(images, images, count);
    crk_options options = crk_default_options();
    options.expected_images = count > 0 ? count : 1;
    options.scan_all = 1;
    crk_plan *plan = NULL;
    CRK_TRY(crk_plan_create(&plan, shape, &mask, 1, &options));
    crk_status status = check_background_exists(plan, radius);
    if (status == CRK_OK) {
        status = crk_run(plan, &batch);
    }
    crk_plan_destroy(plan);
    return status;
}

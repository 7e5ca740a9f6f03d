#include "host/shells.h"

#include <stdlib.h>

#include "host/ops/op.h"
#include "kernels/shared/gain.h"

enum { MOST_GROUPS = 1 << 20 };

/* The share of the largest power below which a shell counts as empty, and is not raised further. */
static const double whitening_floor = 1e-6;

static int32_t shells_of(crk_shape shape) {
    const double corner = crk_squared_shell(shape, shape.nx / 2, shape.ny / 2, shape.nz / 2);
    return crk_rounded_shell(corner) + 1;
}

int32_t crk_shell_count(crk_shape shape) {
    return crk_check_shape(shape) == CRK_OK ? shells_of(shape) : 0;
}

crk_status crk_check_whole_shells(crk_shape shape, const char *what) {
    enum { LONGEST_SIDE = 1 << 15 };
    if (crk_is_oblong(shape) || shape.nx < 2 || shape.nx > LONGEST_SIDE) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "%s needs a square or cube of 2 to %d px, not %lld x %lld x %lld; "
                        "window the images first",
                        what, LONGEST_SIDE, (long long)shape.nx, (long long)shape.ny,
                        (long long)shape.nz);
    }
    return CRK_OK;
}

/* The values in a row of a stage's table. */
static int32_t row_length(const crk_stage *stage) {
    const crk_shape shape = stage->input;
    return stage->table.by_squared_shell
               ? (int32_t)crk_squared_shell(shape, shape.nx / 2, shape.ny / 2, shape.nz / 2) + 1
               : shells_of(shape);
}

/* How many of an axis's frequencies have this magnitude. */
static int64_t signs_of(int64_t frequency, int64_t length) {
    return crk_is_mirror_column(frequency, length) ? 1 : 2;
}

crk_shell_size *crk_shell_sizes(crk_shape shape) {
    crk_shell_size *sizes = calloc((size_t)shells_of(shape), sizeof *sizes);
    for (int64_t z = 0; sizes != NULL && z <= shape.nz / 2; z++) {
        for (int64_t y = 0; y <= shape.ny / 2; y++) {
            const int64_t rows = signs_of(y, shape.ny) * signs_of(z, shape.nz);
            for (int64_t x = 0; x <= shape.nx / 2; x++) {
                crk_shell_size *size = &sizes[crk_rounded_shell(crk_squared_shell(shape, x, y, z))];
                size->all += rows;
                size->mirrored += crk_is_mirror_column(x, shape.nx) ? rows : 0;
            }
        }
    }
    return sizes;
}

crk_status crk_take_groups(crk_plan *plan, int index, crk_stage *stage) {
    const int32_t groups = plan->steps[index].groups;
    if (groups < 0 || groups > MOST_GROUPS) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "it has %d groups; give from 0 to %d", groups,
                        MOST_GROUPS);
    }
    if (groups > 0) {
        plan->groups = plan->groups > 0 && plan->groups < groups ? plan->groups : groups;
        crk_take_settings(plan, stage, CRK_TAKES_GROUP);
    }
    return CRK_OK;
}

crk_status crk_add_table(crk_plan *plan, int index, crk_stage *stage, int32_t groups) {
    crk_shell_table *table = &stage->table;
    table->shells = row_length(stage);
    table->groups = groups;
    table->values = plan->tables[index] =
        calloc((size_t)(crk_table_rows(table) * table->shells), sizeof(float));
    return table->values != NULL ? CRK_OK : CRK_OUT_OF_MEMORY("a table of shells");
}

crk_status crk_copy_table(crk_plan *plan, int index, crk_stage *stage, float least) {
    const crk_step *step = &plan->steps[index];
    const int32_t most = row_length(stage);
    if (step->table == NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "its table is NULL; give a value for each shell");
    }
    if (step->shells < 1 || step->shells > most) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "its table has %d shells, but this box has room for 1 to %d; give one that "
                        "was made for the same box",
                        step->shells, most);
    }
    CRK_TRY(crk_take_groups(plan, index, stage));
    CRK_TRY(crk_add_table(plan, index, stage, step->groups));
    for (int64_t row = 0; row < crk_table_rows(&stage->table); row++) {
        for (int32_t shell = 0; shell < step->shells; shell++) {
            const float value = step->table[row * step->shells + shell];
            if (!(isfinite(value) && value >= least)) {
                return CRK_FAIL(CRK_ERROR_ARGUMENT,
                                "its table has %g at shell %d of group %lld; give finite values%s",
                                value, shell, (long long)row, least == 0 ? " of 0 or more" : "");
            }
            plan->tables[index][row * most + shell] = value;
        }
    }
    return CRK_OK;
}

crk_status crk_whitening_gain(crk_shape shape, const double *power, float *gain) {
    if (power == NULL || gain == NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "crk_whitening_gain() was given a NULL pointer");
    }
    CRK_TRY(crk_check_shape(shape));
    const int32_t shells = shells_of(shape);
    double largest = 0;
    for (int32_t shell = 1; shell < shells; shell++) {
        if (!(isfinite(power[shell]) && power[shell] >= 0)) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT,
                            "the power at shell %d is %g; give finite values of 0 or more", shell,
                            power[shell]);
        }
        largest = fmax(largest, power[shell]);
    }
    gain[0] = largest > 0 ? 0.0F : 1.0F;
    for (int32_t shell = 1; shell < shells; shell++) {
        const double floored = fmax(power[shell], whitening_floor * largest);
        gain[shell] = largest > 0 ? (float)(1 / sqrt((double)crk_pixels(shape) * floored)) : 1;
    }
    return CRK_OK;
}

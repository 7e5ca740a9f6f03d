/* Helical segments: as picked, or cut from tubes that are given by their two ends. */
#include "host/io/picks/picks.h"

#include <math.h>

/* RELION starts this share of a step into a tube. */
#define FIRST_STEP 0.01

static const char *const segment_labels[] = {CRK_COORDINATE_X,    CRK_COORDINATE_Y,
                                             "_rlnHelicalTubeID", "_rlnAngleTiltPrior",
                                             "_rlnAnglePsiPrior", "_rlnHelicalTrackLengthAngst"};
enum { SEGMENT_COLUMNS = sizeof segment_labels / sizeof *segment_labels };

static crk_status shape_of(const crk_picker *self, const crk_micrograph *micrograph,
                           crk_shape *shape) {
    crk_reader *reader = NULL;
    crk_file_info info = {.size = sizeof info};
    CRK_TRY(crk_reader_open(&reader, micrograph->found, &self->reading));
    const crk_status status = crk_reader_info(reader, &info);
    crk_reader_close(reader);
    *shape = info.shape;
    return status;
}

/* Whether a point is at least `margin` inside the micrograph, or if that is negative at most so far
 * outside it. */
static bool is_within(crk_shape shape, const double point[2], double margin) {
    return point[0] >= margin && point[0] <= (double)shape.nx - margin && point[1] >= margin &&
           point[1] <= (double)shape.ny - margin;
}

/* ---- Tubes ----------------------------------------------------------------------------------- */

static crk_status read_end(const crk_micrograph *micrograph, int64_t index, crk_shape shape,
                           double end[2]) {
    CRK_TRY(crk_read_point(micrograph->table, micrograph->rows[index], end));
    return is_within(shape, end, -(double)crk_least(shape.nx, shape.ny) / 2)
               ? CRK_OK
               : CRK_ROW_FAILURE(micrograph->table, micrograph->rows[index],
                                 "a tube ends at %g, %g, far off the %" PRId64 " x %" PRId64
                                 " px of %s; give the ends in that micrograph's pixels",
                                 end[0], end[1], shape.nx, shape.ny, micrograph->found);
}

static crk_status add_segment(crk_table *segments, int64_t line, const double point[2],
                              int64_t tube, double psi, double track_length) {
    char number[24];
    (void)snprintf(number, sizeof number, "%" PRId64, tube + 1);
    CRK_TRY(crk_table_add_row(segments, line));
    CRK_TRY(crk_table_add_number(segments, point[0]));
    CRK_TRY(crk_table_add_number(segments, point[1]));
    CRK_TRY(crk_table_add_value(segments, crk_token_of(number)));
    CRK_TRY(crk_table_add_number(segments, 90));
    CRK_TRY(crk_table_add_number(segments, psi));
    return crk_table_add_number(segments, track_length);
}

static crk_status cut_tube(crk_micrograph *micrograph, int64_t tube, crk_shape shape,
                           double step_angstrom) {
    double start[2], end[2];
    CRK_TRY(read_end(micrograph, 2 * tube, shape, start));
    CRK_TRY(read_end(micrograph, 2 * tube + 1, shape, end));
    const double along[2] = {end[0] - start[0], end[1] - start[1]};
    const double length = hypot(along[0], along[1]), step = step_angstrom / micrograph->pixel_size;
    const double psi = 0 - atan2(along[1], along[0]) * 180 / M_PI;
    const int64_t line = micrograph->table->rows[micrograph->rows[2 * tube]].line;
    for (int64_t j = 0; ((double)j + FIRST_STEP) * step <= length; j++) {
        const double share = ((double)j + FIRST_STEP) * step / length;
        const double point[2] = {start[0] + share * along[0], start[1] + share * along[1]};
        CRK_TRY(
            add_segment(&micrograph->segments, line, point, tube, psi, (double)j * step_angstrom));
    }
    return CRK_OK;
}

static crk_status cut_tubes(crk_micrograph *micrograph, crk_shape shape, double step_angstrom) {
    const crk_table *ends = micrograph->table;
    if (micrograph->count % 2 != 0) {
        return CRK_ROW_FAILURE(ends, micrograph->rows[micrograph->count - 1],
                               "a tube of %s starts here but has no end; give two rows for each "
                               "tube, or for segments leave out --helical-step",
                               micrograph->name);
    }
    if (step_angstrom < micrograph->pixel_size) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s: a step of %g A between segments is less than the %g A pixel of %s; "
                        "give the rise times the number of subunits in a step",
                        ends->path, step_angstrom, micrograph->pixel_size, micrograph->name);
    }
    micrograph->segments.path = ends->path;
    for (int i = 0; i < SEGMENT_COLUMNS; i++) {
        CRK_TRY(crk_table_add_label(&micrograph->segments, crk_token_of(segment_labels[i])));
    }
    for (int64_t tube = 0; tube < micrograph->count / 2; tube++) {
        CRK_TRY(cut_tube(micrograph, tube, shape, step_angstrom));
    }
    return crk_take_all_rows(micrograph, &micrograph->segments);
}

/* ---- Segments -------------------------------------------------------------------------------- */

static crk_status require_priors(const crk_table *table) {
    for (int i = 0; i < SEGMENT_COLUMNS; i++) {
        if (!crk_table_has(table, segment_labels[i])) {
            return CRK_FAIL(CRK_ERROR_FORMAT,
                            "%s has no %s, which helical segments need; if its rows are the ends "
                            "of tubes, give --helical-step",
                            table->path, segment_labels[i]);
        }
    }
    return CRK_OK;
}

crk_status crk_prepare_segments(crk_picker *self, crk_micrograph *micrograph) {
    const crk_pick_options *options = &self->options;
    crk_shape shape;
    CRK_TRY(shape_of(self, micrograph, &shape));
    CRK_TRY(options->segment_step > 0 ? cut_tubes(micrograph, shape, options->segment_step)
                                      : require_priors(micrograph->table));
    int64_t kept = 0;
    for (int64_t i = 0; i < micrograph->count; i++) {
        double point[2];
        CRK_TRY(crk_read_point(micrograph->table, micrograph->rows[i], point));
        micrograph->rows[kept] = micrograph->rows[i];
        kept += is_within(shape, point, (double)options->box / 2);
    }
    self->star->dropped_segments += micrograph->count - kept;
    micrograph->count = kept;
    return CRK_OK;
}

#include "host/io/star/fields.h"

#include "host/io/number.h"

#include <math.h>

static const crk_label labels[] = {{"_rlnOpticsGroup", CRK_FIELD_GROUP},
                                   {"_rlnImageSize", CRK_FIELD_BOX},
                                   {"_rlnImageDimensionality", CRK_FIELD_DIMENSIONS},
                                   {"_rlnTomoSubTomosAre2DStacks", CRK_FIELD_TILT_STACKS},
                                   {"_rlnImagePixelSize", CRK_FIELD_PIXEL_SIZE},
                                   {"_rlnPixelSize", CRK_FIELD_WARP_PIXEL_SIZE},
                                   {"_rlnDetectorPixelSize", CRK_FIELD_DETECTOR_PIXEL},
                                   {"_rlnMagnification", CRK_FIELD_MAGNIFICATION},
                                   {"_rlnMicrographPixelSize", CRK_FIELD_MICROGRAPH_PIXEL},
                                   {"_rlnMicrographOriginalPixelSize", CRK_FIELD_MOVIE_PIXEL},
                                   {"_rlnAnglePsiPrior", CRK_FIELD_PSI},
                                   {"_rlnAngleTiltPrior", CRK_FIELD_TILT},
                                   {"_rlnImageName", CRK_FIELD_NAME},
                                   {"_rlnReferenceImage", CRK_FIELD_REFERENCE},
                                   {"_rlnImageOriginalName", CRK_FIELD_ORIGINAL_NAME},
                                   {"_rlnTomoVisibleFrames", CRK_FIELD_FRAMES},
                                   {"_rlnCtfImage", CRK_FIELD_CTF_IMAGE},
                                   {"_rlnReconstructImageName", CRK_FIELD_SECOND_IMAGE},
                                   {"_rlnMaskName", CRK_FIELD_OTHER_IMAGE},
                                   {"_rlnBodyMaskName", CRK_FIELD_OTHER_IMAGE},
                                   {"_rlnBodyReferenceName", CRK_FIELD_OTHER_IMAGE},
                                   {"_rlnFourierMask", CRK_FIELD_OTHER_IMAGE},
                                   {"_rlnSGDGradientImage", CRK_FIELD_OTHER_IMAGE},
                                   {"_rlnGradMoment1", CRK_FIELD_OTHER_IMAGE},
                                   {"_rlnGradMoment2", CRK_FIELD_OTHER_IMAGE},
                                   {"_rlnMicrographName", CRK_FIELD_MICROGRAPH},
                                   {"_rlnTomoName", CRK_FIELD_MICROGRAPH},
                                   {"_rlnCtfDataAreCtfPremultiplied", CRK_FIELD_PREMULTIPLIED},
                                   {"_rlnImageSizeX", CRK_FIELD_SIDE_X},
                                   {"_rlnOriginalImageSize", CRK_FIELD_SIDE_X},
                                   {"_rlnImageSizeY", CRK_FIELD_SIDE_Y},
                                   {"_rlnImageSizeZ", CRK_FIELD_SIDE_Z},
                                   {"_rlnSamplingRate", CRK_FIELD_SAMPLING},
                                   {"_rlnSamplingRateX", CRK_FIELD_SAMPLING},
                                   {"_rlnSamplingRateY", CRK_FIELD_SAMPLING},
                                   {"_rlnSamplingRateZ", CRK_FIELD_SAMPLING},
                                   {"_rlnOriginX", CRK_FIELD_SHIFT},
                                   {"_rlnOriginY", CRK_FIELD_SHIFT},
                                   {"_rlnOriginZ", CRK_FIELD_SHIFT},
                                   {"_rlnOriginXPrior", CRK_FIELD_SHIFT},
                                   {"_rlnOriginYPrior", CRK_FIELD_SHIFT},
                                   {"_rlnOriginZPrior", CRK_FIELD_SHIFT},
                                   {"_rlnClassPriorOffsetX", CRK_FIELD_SHIFT},
                                   {"_rlnClassPriorOffsetY", CRK_FIELD_SHIFT},
                                   {"_rlnAccuracyTranslations", CRK_FIELD_SHIFT},
                                   {"_rlnHelicalTrackLength", CRK_FIELD_SHIFT},
                                   {"_rlnTomoSubtomogramBinning", CRK_FIELD_BINNING},
                                   {"_rlnCoordinateX", CRK_FIELD_COORDINATE},
                                   {"_rlnCoordinateY", CRK_FIELD_COORDINATE},
                                   {"_rlnCoordinateZ", CRK_FIELD_COORDINATE_Z},
                                   {"a value", CRK_FIELD_OTHER}};

const crk_label *crk_label_of(crk_token token) {
    const crk_label *label = labels;
    while (label->field != CRK_FIELD_OTHER && !crk_token_is(token, label->text)) {
        label++;
    }
    return label;
}

const char *crk_field_name(crk_field field) {
    const crk_label *label = labels;
    while (label->field != field) {
        label++;
    }
    return label->text;
}

/* Fortran fills a field that overflows with stars, and Windows prints a NaN like -1.#IND00. */
bool crk_is_placeholder(crk_token token) {
    static const char *const words[] = {"",    "nan",  "nan(ind)", "inf",     "infinity",
                                        "NA",  "<NA>", "N/A",      "None",    "null",
                                        "nil", "?",    ".",        "unknown", "undefined"};
    crk_token rest = crk_unquote(token);
    while (rest.length > 0 && strchr("+-*", rest.text[0]) != NULL) {
        rest.text++;
        rest.length--;
    }
    bool found = crk_token_starts(rest, "1.#");
    for (size_t i = 0; !found && i < sizeof words / sizeof *words; i++) {
        found = crk_token_is(rest, words[i]);
    }
    return found;
}

crk_status crk_star_number(const crk_lexer *lexer, const crk_label *label, crk_token token,
                           double *value) {
    const crk_token text = crk_unquote(token);
    if (crk_parse_number(text.text, text.length, value)) {
        return CRK_OK;
    }
    *value = NAN;
    if (crk_is_placeholder(token)) {
        return CRK_OK;
    }
    return CRK_LINE_FAILURE(lexer, "%s is %.*s, which is not a number; write it like 1.25",
                            label->text, CRK_SHOW(token));
}

crk_values crk_no_values(void) {
    crk_values none;
    for (int field = 0; field < CRK_NUMBER_FIELDS; field++) {
        none.of[field] = NAN;
    }
    return none;
}

/* Among whole numbers a negative one, such as -1, is a placeholder too. */
crk_status crk_read_value(const crk_lexer *lexer, const crk_label *label, crk_token token,
                          crk_values *values) {
    if ((int)label->field >= CRK_NUMBER_FIELDS) {
        return CRK_OK;
    }
    double *value = &values->of[label->field];
    CRK_TRY(crk_star_number(lexer, label, token, value));
    if (label->field <= CRK_FIELD_TILT_STACKS && *value >= 0 &&
        (*value > INT32_MAX || *value != floor(*value))) {
        return CRK_LINE_FAILURE(lexer, "%s is %.*s; make it a whole number from 0 to %d",
                                label->text, CRK_SHOW(token), INT32_MAX);
    }
    return CRK_OK;
}

/* The curves as RELION's STAR file and as EMDB's XML. */
#include <math.h>

#include "cli/plot/xml.h"
#include "cli/postprocess/postprocess.h"

/* What RELION writes for the resolution of shell 0, and for the logarithm of 0. */
static const double no_resolution = 999, no_amplitude = -99;

static void put_block(FILE *stream, const char *name) {
    fprintf(stream, "\n# version 30001\n\ndata_%s\n\n", name);
}

static void put_number(FILE *stream, const char *label, double value) {
    fprintf(stream, "_rln%-28s %.6f\n", label, value);
}

static void put_path(FILE *stream, const char *label, const char *path) {
    const char *quote = crk_star_quote(path);
    fprintf(stream, "_rln%-28s %s%s%s\n", label, quote, path, quote);
}

/* The labels end at a NULL. */
static void put_loop(FILE *stream, const char *name, const char *const *labels) {
    put_block(stream, name);
    fputs("loop_\n", stream);
    for (int i = 0; labels[i]; i++) {
        fprintf(stream, "_rln%s #%d\n", labels[i], i + 1);
    }
}

static void put_general(const postprocessing *self, FILE *stream) {
    put_block(stream, "general");
    put_number(stream, "FinalResolution", final_resolution(self));
    put_number(stream, "BfactorUsedForSharpening", self->bfactor);
    put_path(stream, "UnfilteredMapHalf1", self->chosen->input);
    put_path(stream, "UnfilteredMapHalf2", self->chosen->second_input);
    if (self->mask) {
        put_path(stream, "MaskName", mask_name(self));
        put_number(stream, "RandomiseFrom", self->box / self->verdict.randomized_from);
    }
    if (self->chosen->sharpening.automatic) {
        put_number(stream, "FittedSlopeGuinierPlot", self->bfactor / 4);
        put_number(stream, "FittedInterceptGuinierPlot", self->fit.intercept);
    }
}

static void put_fsc(const postprocessing *self, FILE *stream) {
    put_loop(stream, "fsc",
             (const char *[]){"SpectralIndex", "Resolution", "AngstromResolution",
                              "FourierShellCorrelationCorrected",
                              "FourierShellCorrelationUnmaskedMaps",
                              "FourierShellCorrelationMaskedMaps",
                              "CorrectedFourierShellCorrelationPhaseRandomizedMaskedMaps", NULL});
    for (int32_t shell = 0; shell < self->shells; shell++) {
        fprintf(stream, "%5d %12.8f %12.6f %10.6f %10.6f %10.6f %10.6f\n", shell, shell / self->box,
                shell > 0 ? self->box / shell : no_resolution, final_curve(self)[shell],
                curve_at(self, CRK_FSC_UNMASKED)[shell], curve_at(self, CRK_FSC_MASKED)[shell],
                curve_at(self, CRK_FSC_RANDOMIZED)[shell]);
    }
}

static void put_guinier(const postprocessing *self, FILE *stream) {
    static const guinier_curve columns[] = {GUINIER_ORIGINAL, GUINIER_WEIGHTED, GUINIER_SHARPENED,
                                            GUINIER_MTF_CORRECTED};
    const bool mtf = self->chosen->mtf != NULL;
    put_loop(stream, "guinier",
             (const char *[]){"ResolutionSquared", "LogAmplitudesOriginal", "LogAmplitudesWeighted",
                              "LogAmplitudesSharpened", mtf ? "LogAmplitudesMTFCorrected" : NULL,
                              NULL});
    for (int32_t shell = 0; shell < self->shells; shell++) {
        fprintf(stream, "%12.6e", pow(shell / self->box, 2));
        for (int i = 0; i < GUINIER_CURVES - !mtf; i++) {
            fprintf(stream, " %11.6f", fmax(no_amplitude, self->guinier[columns[i]][shell]));
        }
        fputc('\n', stream);
    }
}

void write_postprocess_star(const postprocessing *self, FILE *stream) {
    fprintf(stream, "# cryokern postprocess; version %s\n", crk_version());
    put_general(self, stream);
    put_fsc(self, stream);
    put_guinier(self, stream);
}

void write_fsc_xml(const postprocessing *self, FILE *stream) {
    fprintf(stream, "<fsc title=\"%s FSC of ",
            self->mask && !self->drops_mask ? "Masked, corrected" : "Unmasked");
    put_xml(stream, file_name(self->chosen->output), 0);
    fputs("\" xaxis=\"Resolution (A-1)\" yaxis=\"Correlation Coefficient\">\n", stream);
    for (int32_t shell = 0; shell < self->shells; shell++) {
        fprintf(stream, "  <coordinate>\n    <x>%.8f</x>\n    <y>%.6f</y>\n  </coordinate>\n",
                shell / self->box, final_curve(self)[shell]);
    }
    fputs("</fsc>\n", stream);
}

/* The plot of `cryokern spectrum`. */
#ifndef CRK_CLI_PLOT_SPECTRA_H
#define CRK_CLI_PLOT_SPECTRA_H

#include "cli/run/job.h"

/* Draws a curve for each optics group, once the job's spectra are measured. */
void plot_spectra(FILE *stream, const job *input);

#endif

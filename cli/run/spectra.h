/* Measures the background's spectra on the job's sample, before the steps that use them run. */
#ifndef CRK_CLI_RUN_SPECTRA_H
#define CRK_CLI_RUN_SPECTRA_H

#include "cli/run/job.h"
#include "cli/run/totals.h"

/* Runs on every rank, and gives all of them the tables of rank 0. Adds its counts to `sum`. */
bool measure_spectra(const job *input, totals *sum);

#endif

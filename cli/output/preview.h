/* --preview: the job's first images before and after the steps, with the mask drawn in. Above
 * boxes it shows the first micrograph. */
#ifndef CRK_CLI_OUTPUT_PREVIEW_H
#define CRK_CLI_OUTPUT_PREVIEW_H

#include "cli/output/panel.h"
#include "cli/run/job.h"

/* Runs those images again by itself, so that any shard or resumed run shows the same ones. */
bool write_preview(const job *input, FILE *stream);

/* `path` names the stream in a message. */
bool write_png(const colour *dots, int width, int height, const char *path, FILE *stream);

#endif

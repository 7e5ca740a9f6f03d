/* cryokern's files: MRC and TIFF images, STAR and cryoSPARC tables, coordinates,
 * and outputs that appear whole or not at all. The conventions of cryokern.h hold here too;
 * docs/formats.md gives the rules and limits.
 *
 * Pixels are float32 in the file's own axis order, columns fastest and bottom row first. Images,
 * rows and stacks count from 0 in this interface and from 1 in messages. Pixel sizes and origins
 * are in Angstrom.
 *
 * A warning is one sentence that names the file; nothing is printed. Where the way out is a
 * setting, messages name the flag of the cryokern tool, which stands beside each setting below.
 * Text that a handle returns lasts until the handle is closed. Every close function allows NULL.
 */
#ifndef CRK_CRYOKERN_IO_H
#define CRK_CRYOKERN_IO_H

#include "cryokern_images.h"
#include "cryokern_output.h"
#include "cryokern_stacks.h"
#include "cryokern_star.h"

#endif

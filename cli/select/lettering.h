/* Capitals and digits for the captions of a picture. */
#ifndef CRK_CLI_SELECT_LETTERING_H
#define CRK_CLI_SELECT_LETTERING_H

#include "cli/output/panel.h"

/* Of a letter and the space after it, in the picture's pixels. */
enum { LETTER_WIDTH = 12, LINE_HEIGHT = 20 };

/* Draws as much of a line as fits in `width`, from its top left `corner` in a picture whose rows
 * are `stride` apart. A sign that the font lacks is a space. */
void draw_text(colour *corner, int stride, int width, colour ink, const char *text);

#endif

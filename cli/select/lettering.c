#include "cli/select/lettering.h"

#include <ctype.h>

enum { GLYPH_WIDTH = 5, GLYPH_HEIGHT = 7, GLYPHS_IN_STRIP = 14, ZOOM = 2 };

static const char signs[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-._:=";
static const char *const strips[][GLYPH_HEIGHT] = {
    {" ###  ####   ###  ####  ##### #####  ###  #   #  ###      # #   # #     #   # #   #",
     "#   # #   # #   # #   # #     #     #   # #   #   #       # #  #  #     ## ## ##  #",
     "#   # #   # #     #   # #     #     #     #   #   #       # # #   #     # # # ##  #",
     "##### ####  #     #   # ####  ####  #  ## #####   #       # ##    #     # # # # # #",
     "#   # #   # #     #   # #     #     #   # #   #   #       # # #   #     #   # #  ##",
     "#   # #   # #   # #   # #     #     #   # #   #   #   #   # #  #  #     #   # #  ##",
     "#   # ####   ###  ####  ##### #      ###  #   #  ###   ###  #   # ##### #   # #   #"},
    {" ###  ####   ###  ####   #### ##### #   # #   # #   # #   # #   # #####  ###    #  ",
     "#   # #   # #   # #   # #       #   #   # #   # #   # #   # #   #     # #   #  ##  ",
     "#   # #   # #   # #   # #       #   #   # #   # #   #  # #   # #     #  #  ##   #  ",
     "#   # ####  #   # ####   ###    #   #   # #   # # # #   #     #     #   # # #   #  ",
     "#   # #     # # # #  #      #   #   #   #  # #  # # #  # #    #    #    ##  #   #  ",
     "#   # #     #  #  #   #     #   #   #   #  # #  ## ## #   #   #   #     #   #   #  ",
     " ###  #      ## # #   # ####    #    ###    #   #   # #   #   #   #####  ###   ### "},
    {" ###   ###     #  #####  ###  #####  ###   ###                                     ",
     "#   # #   #   ##  #     #         # #   # #   #   #                      ##        ",
     "    #     #  # #  ####  #        #  #   # #   #   #                      ##   #####",
     "   #    ##  #  #      # ####    #    ###   #### ##### #####                        ",
     "  #       # #####     # #   #   #   #   #     #   #                      ##   #####",
     " #    #   #    #  #   # #   #   #   #   #     #   #          ##          ##        ",
     "#####  ###     #   ###   ###    #    ###   ###               ##   #####            "}};

static void draw_glyph(colour *corner, int stride, colour ink, ptrdiff_t glyph) {
    const char *const *strip = strips[glyph / GLYPHS_IN_STRIP];
    const ptrdiff_t left = glyph % GLYPHS_IN_STRIP * (GLYPH_WIDTH + 1);
    for (int y = 0; y < ZOOM * GLYPH_HEIGHT; y++) {
        for (int x = 0; x < ZOOM * GLYPH_WIDTH; x++) {
            if (strip[y / ZOOM][left + x / ZOOM] == '#') {
                corner[y * stride + x] = ink;
            }
        }
    }
}

void draw_text(colour *corner, int stride, int width, colour ink, const char *text) {
    for (int left = 0; *text && left + LETTER_WIDTH <= width; left += LETTER_WIDTH, text++) {
        const char *sign = strchr(signs, toupper((unsigned char)*text));
        if (sign) {
            draw_glyph(corner + left, stride, ink, sign - signs);
        }
    }
}

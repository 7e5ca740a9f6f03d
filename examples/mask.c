/* The shortest program that masks an array.
 *
 *     cc mask.c $(pkg-config --cflags --libs cryokern-compute) -o mask
 */
#include <cryokern.h>
#include <stdio.h>

int main(void) {
    static float image[64][64];
    image[32][32] = image[0][0] = 1;

    /* Keep a radius of 20 px, and fade over 5 px to the background value. */
    if (crk_soft_mask(&image[0][0], (crk_shape){64, 64, 1}, 1, 20, 5) != CRK_OK) {
        fprintf(stderr, "%s\n", crk_last_error());
        return 1;
    }
    printf("centre %g, corner %.5f\n", image[32][32], image[0][0]);
    return 0;
}

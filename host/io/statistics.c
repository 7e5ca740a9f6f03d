#include "host/io/statistics.h"

#include "host/io/vector.h"

#include <float.h>
#include <math.h>

/* The least square of a float32 is 2^-298, and its 53 bits begin above 2^-352. The greatest is
 * under 2^256, and 2^63 of them stay well below the top limb's 2^448. */
enum { LIMB_BITS = 32, LOWEST_POWER = -352 };
#define LIMB_BASE ((int64_t)1 << LIMB_BITS)

static void add_exactly(crk_exact *exact, double value) {
    int power = 0;
    const uint64_t digits = (uint64_t)(fabs(frexp(value, &power)) * 0x1p53);
    const int place = power - DBL_MANT_DIG - LOWEST_POWER;
    const int shift = place % LIMB_BITS;
    const uint64_t high = digits >> (LIMB_BITS - shift);
    const int64_t sign = value < 0 ? -1 : 1;
    int64_t *limbs = exact->limbs + place / LIMB_BITS;
    limbs[0] += sign * (uint32_t)(digits << shift);
    limbs[1] += sign * (uint32_t)high;
    limbs[2] += sign * (uint32_t)(high >> LIMB_BITS);
}

/* Leaves the one form that a number has: every limb but the top in 0 .. 2^32 - 1. */
static void carry(crk_exact *exact) {
    for (int i = 0; i + 1 < CRK_LIMBS; i++) {
        const int64_t low = exact->limbs[i] & (LIMB_BASE - 1);
        exact->limbs[i + 1] += (exact->limbs[i] - low) / LIMB_BASE;
        exact->limbs[i] = low;
    }
}

static void merge_exactly(crk_exact *exact, const crk_exact *other) {
    for (int i = 0; i < CRK_LIMBS; i++) {
        exact->limbs[i] += other->limbs[i];
    }
    carry(exact);
}

static long double value_of(crk_exact exact) {
    carry(&exact);
    long double value = 0;
    for (int i = CRK_LIMBS - 1; i >= 0; i--) {
        value = value * LIMB_BASE + (long double)exact.limbs[i];
    }
    return ldexpl(value, LOWEST_POWER);
}

/* The lanes are written out, so that every processor adds in the same order. */
enum { LANES = 16 };

CRK_VECTOR_LOOP void crk_measure_piece_loop(const float *pixels, int32_t count,
                                            crk_piece_sums *moments) {
    const float first = pixels[0];
    double sums[LANES] = {0}, squares[LANES] = {0};
    float least[LANES], greatest[LANES], tail[LANES];
    const int32_t whole = count - count % LANES;
    for (int lane = 0; lane < LANES; lane++) {
        least[lane] = greatest[lane] = first;
        tail[lane] = whole + lane < count ? pixels[whole + lane] : first;
    }
    for (int32_t at = 0; at < count; at += LANES) {
        const float *group = at < whole ? pixels + at : tail;
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++) {
            const float value = group[lane];
            const double offset = (double)value - first;
            sums[lane] += offset;
            squares[lane] += offset * offset;
            least[lane] = least[lane] < value ? least[lane] : value;
            greatest[lane] = greatest[lane] > value ? greatest[lane] : value;
        }
    }
    *moments = (crk_piece_sums){.minimum = first, .maximum = first};
    for (int lane = 0; lane < LANES; lane++) {
        moments->sum += sums[lane];
        moments->squares += squares[lane];
        moments->minimum = least[lane] < moments->minimum ? least[lane] : moments->minimum;
        moments->maximum = greatest[lane] > moments->maximum ? greatest[lane] : moments->maximum;
    }
}

CRK_VECTORISED(crk_measure_piece, (const float *pixels, int32_t count, crk_piece_sums *moments),
               (pixels, count, moments))

static void widen_range(crk_written *totals, float minimum, float maximum, int64_t pixels) {
    if (pixels > 0) {
        /* Adding zero turns -0 into 0, which would otherwise depend on who came first. */
        totals->minimum = (totals->pixels == 0 ? minimum : fminf(totals->minimum, minimum)) + 0.0F;
        totals->maximum = (totals->pixels == 0 ? maximum : fmaxf(totals->maximum, maximum)) + 0.0F;
        totals->pixels += pixels;
    }
}

void crk_written_add_piece(crk_written *totals, const float *pixels, int32_t count) {
    crk_piece_sums moments;
    crk_measure_piece(pixels, count, &moments);
    widen_range(totals, moments.minimum, moments.maximum, count);
    if (!isfinite(moments.squares)) {
        totals->nonfinite++;
        return;
    }
    /* The large terms are added without rounding, so that a mean far above the deviation cancels.
     */
    const double first = pixels[0], square = first * first, squares = count * square;
    add_exactly(&totals->sum, count * first);
    add_exactly(&totals->sum, moments.sum);
    add_exactly(&totals->squares, squares);
    add_exactly(&totals->squares, fma(count, square, -squares));
    add_exactly(&totals->squares, 2 * first * moments.sum);
    add_exactly(&totals->squares, moments.squares);
}

/* The finaliser of SplitMix64. */
static uint64_t scramble(int64_t index) {
    uint64_t bits = (uint64_t)index;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

/* Where one range ends and the next begins, the two terms cancel. Only ranges that tile the file
 * leave just its two ends, and no list of them is needed. */
void crk_written_add_range(crk_written *totals, int64_t first, int64_t count) {
    totals->images += count;
    totals->ranges += scramble(first + count) - scramble(first);
}

bool crk_written_covers(const crk_written *totals, int64_t count) {
    return totals->images == count && totals->ranges == scramble(count) - scramble(0);
}

void crk_written_merge(crk_written *totals, const crk_written *other) {
    totals->images += other->images;
    totals->ranges += other->ranges;
    totals->losses.clamped += other->losses.clamped;
    totals->losses.vanished += other->losses.vanished;
    totals->losses.nonzero += other->losses.nonzero;
    totals->nonfinite += other->nonfinite;
    widen_range(totals, other->minimum, other->maximum, other->pixels);
    merge_exactly(&totals->sum, &other->sum);
    merge_exactly(&totals->squares, &other->squares);
}

void crk_written_summarise(const crk_written *totals, crk_write_summary *summary) {
    summary->images = totals->images;
    summary->clamped = totals->losses.clamped;
    summary->vanished = totals->losses.vanished;
    if (totals->pixels == 0 || totals->nonfinite > 0) {
        summary->minimum = summary->maximum = summary->mean = summary->deviation = NAN;
        return;
    }
    const long double mean = value_of(totals->sum) / totals->pixels;
    const long double variance = value_of(totals->squares) / totals->pixels - mean * mean;
    summary->minimum = totals->minimum;
    summary->maximum = totals->maximum;
    summary->mean = (double)mean;
    summary->deviation =
        variance > 0 && totals->minimum < totals->maximum ? sqrt((double)variance) : 0;
}

#include "cli/plot/axes.h"

#include <math.h>

/* Of the x axis, between two ticks. It leaves room for their labels, and for at most MAX_TICKS. */
static const double least_gap = 0.075;

double share_of_x(const axes *self, double frequency) {
    return pow(frequency / self->highest_frequency, self->squared ? 2 : 1);
}

double share_of_y(const axes *self, double value) {
    return (value - self->low) / (self->high - self->low);
}

/* A squared axis crowds the coarse resolutions, so one may come nearer to the origin. */
static void try_tick(axes *self, double resolution) {
    const double place = share_of_x(self, 1 / resolution);
    bool fits = place >= least_gap / (self->squared ? 2 : 1) && place <= 1 + 1e-6;
    for (int i = 0; fits && i < self->resolution_count; i++) {
        fits = fabs(place - share_of_x(self, 1 / self->resolutions[i])) >= least_gap;
    }
    if (fits) {
        self->resolutions[self->resolution_count++] = resolution;
    }
}

/* Round resolutions are unevenly spaced, so the roundest choose their places first. */
static void choose_resolutions(axes *self) {
    static const double digits[] = {1, 5, 2, 3, 4, 1.5, 2.5, 6, 8, 7, 3.5, 1.2, 4.5, 1.8, 2.2, 1.1};
    const double finest_decade = pow(10, floor(log10(1 / self->highest_frequency)));
    for (size_t i = 0; i < sizeof digits / sizeof *digits; i++) {
        for (int decade = 0; decade < 3; decade++) {
            try_tick(self, digits[i] * finest_decade * pow(10, decade));
        }
    }
}

/* 1, 2 or 5 times a power of ten. */
static double round_step(double range) {
    enum { MOST_STEPS = 8 };
    const double least = range / MOST_STEPS;
    const double decade = pow(10, floor(log10(least)));
    return decade * (least <= decade ? 1 : least <= 2 * decade ? 2 : least <= 5 * decade ? 5 : 10);
}

static void choose_range(axes *self, const chart *shown) {
    double low = INFINITY, high = -INFINITY;
    for (const curve *line = shown->curves; line < shown->curves + shown->curve_count; line++) {
        for (int shell = line->first; shell <= line->last; shell++) {
            if (isfinite(line->values[shell])) {
                low = fmin(low, line->values[shell]);
                high = fmax(high, line->values[shell]);
            }
        }
    }
    if (!(high - low > 1e-3)) {
        low = isfinite(low) ? low - 0.5 : 0;
        high = low + 1;
    }
    self->step = fmax(round_step(high - low), shown->decades ? 1 : 0);
    self->low = floor(low / self->step) * self->step;
    self->high = ceil(high / self->step) * self->step;
}

axes axes_of(const chart *shown) {
    axes self = {.squared = shown->squared, .low = shown->low, .high = shown->high};
    for (const curve *line = shown->curves; line < shown->curves + shown->curve_count; line++) {
        self.highest_frequency = fmax(self.highest_frequency, line->last / line->box);
    }
    choose_resolutions(&self);
    if (self.high > self.low) {
        self.step = round_step(self.high - self.low);
    } else {
        choose_range(&self, shown);
    }
    return self;
}

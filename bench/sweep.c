/* The results of a sweep: a line for each side, and the worst side of each operation. Both are
 * made from the rows' JSON. */
#include "bench/report.h"
#include "bench/sides.h"

static const char *text_in(const json_t *row, const char *key) {
    return json_string_value(json_object_get(row, key));
}

static double number_in(const json_t *row, const char *key) {
    return json_number_value(json_object_get(row, key));
}

static int64_t side_of(const json_t *row) {
    return json_integer_value(json_array_get(json_object_get(row, "shape"), 0));
}

static bool is_copy(const json_t *row) {
    return strcmp(text_in(row, "operation"), "copy") == 0;
}

/* A CPU is judged by its time for each pixel, since a copy there says little. */
static bool in_copies(const bench_site *site) {
    return site->backend == CRK_BACKEND_CUDA;
}

static double cost_of(const json_t *row, const bench_site *site) {
    return number_in(row, in_copies(site) ? "copies" : "nanoseconds_per_pixel");
}

static bool misses_target(const json_t *row) {
    return json_is_false(json_object_get(json_object_get(row, "target"), "met"));
}

static int column_width(const json_t *row) {
    return (int)larger(8, (int64_t)strlen(text_in(row, "operation")));
}

static void print_columns(const json_t *rows, size_t first, const bench_site *site) {
    printf("\n%s: %s; * marks a prime factor over 13\n  %7s ", site->name,
           in_copies(site) ? "copies, with ! where a target is missed" : "ns per pixel", "side");
    for (size_t i = first; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        printf(" %*s ", column_width(row), text_in(row, "operation"));
    }
    putchar('\n');
}

void print_side(const json_t *rows, size_t first, const bench_site *site, bool with_heading) {
    if (with_heading) {
        print_columns(rows, first, site);
    }
    const json_t *row = json_array_get(rows, first);
    printf("  %7s%c", text_in(row, "box"), has_large_prime(side_of(row)) ? '*' : ' ');
    for (size_t i = first; i < json_array_size(rows); i++) {
        row = json_array_get(rows, i);
        if (json_object_get(row, "failure") != NULL) {
            printf(" %*s ", column_width(row), "FAILED");
        } else {
            printf(" %*.2f%c", column_width(row), cost_of(row, site),
                   misses_target(row) ? '!' : ' ');
        }
    }
    putchar('\n');
    fflush(stdout);
}

/* The sides of one operation, either with or without a large prime factor. */
typedef struct side_group {
    const json_t *worst;
    int sides, missed, failed;
} side_group;

static side_group group_of(const json_t *rows, size_t first, const bench_site *site,
                           const char *operation, bool large_prime) {
    side_group group = {0};
    for (size_t i = first; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (is_copy(row) || strcmp(text_in(row, "operation"), operation) != 0 ||
            has_large_prime(side_of(row)) != large_prime) {
            continue;
        }
        group.sides++;
        group.missed += misses_target(row);
        if (json_object_get(row, "failure") != NULL) {
            group.failed++;
        } else if (group.worst == NULL || cost_of(row, site) > cost_of(group.worst, site)) {
            group.worst = row;
        }
    }
    return group;
}

json_t *json_of_worst(const json_t *rows, size_t first, const bench_site *site) {
    json_t *worst = json_array();
    for (size_t i = 0; i < 2 * operation_count; i++) {
        const char *operation = operations[i / 2].name;
        const bool large_prime = i % 2 == 1;
        const side_group group = group_of(rows, first, site, operation, large_prime);
        if (group.worst != NULL) {
            json_array_append_new(
                worst,
                json_pack("{s:s, s:s, s:b, s:s, s:f, s:f, s:i, s:i, s:i}", "operation", operation,
                          "backend", site->name, "prime_over_13", large_prime, "box",
                          text_in(group.worst, "box"), "copies", number_in(group.worst, "copies"),
                          "nanoseconds_per_pixel", number_in(group.worst, "nanoseconds_per_pixel"),
                          "sides", group.sides, "missed", group.missed, "failed", group.failed));
        }
    }
    return worst;
}

void print_worst(const json_t *worst, const bench_site *site) {
    printf("\n  %-17s %-13s %10s %8s %6s %7s %7s\n", "operation", "prime factors", "worst side",
           in_copies(site) ? "copies" : "ns/px", "sides", "missed", "failed");
    for (size_t i = 0; i < json_array_size(worst); i++) {
        const json_t *group = json_array_get(worst, i);
        printf("  %-17s %-13s %10s %8.2f %6.0f %7.0f %7.0f\n", text_in(group, "operation"),
               json_is_true(json_object_get(group, "prime_over_13")) ? "over 13" : "up to 13",
               text_in(group, "box"), cost_of(group, site), number_in(group, "sides"),
               number_in(group, "missed"), number_in(group, "failed"));
    }
}

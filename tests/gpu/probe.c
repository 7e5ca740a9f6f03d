/* probe STATUS [WORDS...]
 *
 * Asks for the CUDA back end and succeeds if that ends in STATUS. With CRK_OK every kernel must
 * then agree with the reference; with any other, the message must hold each of WORDS. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/compute/cases.h"

static void agree(const fixture *f, crk_options options) {
    outcome reference = run_reference(f);
    outcome o = run_case(f, options, native_mode(options.backend));
    check_close(&o, &reference);
    outcome_free(&o);
    outcome_free(&reference);
}

/* Endless filtering of pinned images against one CPU thread, so that `auto` wants the GPU. */
static crk_status plan_on(crk_backend backend, crk_plan **plan) {
    crk_options options = options_for(backend);
    options.threads = 1;
    options.expected_memory = CRK_MEMORY_PINNED;
    const crk_step steps[] = {crk_step_lowpass(8, 2), crk_step_mask(10, 3)};
    return crk_plan_create(plan, (crk_shape){32, 32, 1}, steps, 2, &options);
}

static void check_words(const char *text, const char *words) {
    check(strstr(text, words) != NULL, "probe", "\"%s\" is not in: %s", words, text);
}

static void check_refusal(crk_status status, char **words) {
    for (char **word = words; *word != NULL; word++) {
        check_words(crk_last_error(), *word);
    }
    crk_device_info device = {.size = sizeof device};
    if (status == CRK_ERROR_ARCHITECTURE) {
        char message[1024];
        (void)snprintf(message, sizeof message, "%s", crk_last_error());
        check(crk_device_query(0, &device) == CRK_OK, "probe", "%s", crk_last_error());
        check_words(message, device.name);
    }

    /* Left to choose, the library takes the CPU and says why. */
    crk_plan *plan = NULL;
    check(plan_on(CRK_BACKEND_AUTO, &plan) == CRK_OK, "auto", "%s", crk_last_error());
    check_words(crk_plan_describe(plan), "back end cpu");
    for (char **word = words; *word != NULL; word++) {
        check_words(crk_plan_describe(plan), *word);
    }
    crk_plan_destroy(plan);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        (void)fputs("usage: probe STATUS [WORDS...]\n", stderr);
        return EXIT_FAILURE;
    }
    crk_plan *plan = NULL;
    const crk_status status = plan_on(CRK_BACKEND_CUDA, &plan);
    crk_plan_destroy(plan);
    printf("built for %s: %s %s\n", crk_built_for(), crk_status_name(status),
           status == CRK_OK ? "" : crk_last_error());
    check(strcmp(crk_status_name(status), argv[1]) == 0, "probe", "the status is not %s", argv[1]);
    if (status == CRK_OK) {
        all_cases(&(case_walk){agree, options_for(CRK_BACKEND_CUDA), {64, 64, 1}, 2, true});
    } else {
        check_refusal(status, argv + 2);
    }
    return checks_failed() == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

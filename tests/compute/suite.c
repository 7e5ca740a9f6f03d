#include "tests/compute/suite.h"

#include <stdio.h>
#include <stdlib.h>

#include "tests/sanitizer.h"

#ifdef WITH_ADDRESS_SANITIZER
#include <sanitizer/lsan_interface.h>
#endif

void require_gpu(void) {
    int32_t count = 0;
    if (crk_device_count(&count) == CRK_OK && count > 0) {
        return;
    }
    const char *required = getenv("CRYOKERN_REQUIRE_GPU");
    cr_assert(required == NULL || strcmp(required, "1") != 0,
              "CRYOKERN_REQUIRE_GPU=1, but there is no GPU: %s", crk_last_error());
    /* Criterion shows a skip only with --verbose, and a warning of its own would fail the run. */
    (void)fprintf(stderr, "[SKIP] %s/%s: no GPU\n", criterion_current_suite->name,
                  criterion_current_test->name);
    cr_skip_test("%s", crk_last_error());
}

void conclude(void) {
    cr_assert(checks_failed() == 0, "%d of %d checks failed", checks_failed(), checks_made());
    cr_assert(checks_made() > 0 || getenv("CRYOKERN_CASE") != NULL, "the test checked nothing");
#ifdef WITH_ADDRESS_SANITIZER
    /* A leak found as the process ends would come too late to fail the test. */
    cr_assert(__lsan_do_recoverable_leak_check() == 0, "memory was leaked");
#endif
}

bool check_refusal(crk_status found, crk_status wanted, const char *words, const char *label) {
    return check(found == wanted && strstr(crk_last_error(), words) != NULL, label,
                 "%s \"%s\" instead of %s \"...%s...\"", crk_status_name(found),
                 found == CRK_OK ? "" : crk_last_error(), crk_status_name(wanted), words);
}

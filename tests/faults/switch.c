#include "tests/faults/switch.h"

#include <stdlib.h>

#include "cryokern.h"

enum { MOST_SENDERS = 256 };

int crk_fault;
static void (*senders[MOST_SENDERS])(void);
static int sender_count;

int crk_add_fault_sender(void (*send)(void)) {
    if (sender_count == MOST_SENDERS) {
        abort();
    }
    senders[sender_count] = send;
    return sender_count++;
}

crk_status __real_crk_run(crk_plan *plan, const crk_batch *batch);
crk_status __wrap_crk_run(crk_plan *plan, const crk_batch *batch);

crk_status __wrap_crk_run(crk_plan *plan, const crk_batch *batch) {
    const char *number = getenv("CRYOKERN_FAULT");
    crk_fault = number != NULL ? (int)strtol(number, NULL, 10) : 0;
    for (int i = 0; i < sender_count && crk_plan_backend(plan) == CRK_BACKEND_CUDA; i++) {
        senders[i]();
    }
    return __real_crk_run(plan, batch);
}

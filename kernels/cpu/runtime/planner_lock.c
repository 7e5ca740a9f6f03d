#include "kernels/cpu/runtime/planner_lock.h"

#include <fftw3.h>
#include <pthread.h>

/* FFTW's own lock keeps our planning apart from the host program's. It must be there before any
 * thread plans: one that is in the planner when the lock arrives would leave it by unlocking. */
__attribute__((constructor)) static void install_fftw_locks(void) {
    fftw_make_planner_thread_safe();
    fftwf_make_planner_thread_safe();
}

/* In FFTW's OpenMP libraries those two calls do nothing, so our plans also have a lock of ours. */
static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

void crk_lock_fftw_planner(void) {
    pthread_mutex_lock(&planner);
}

void crk_unlock_fftw_planner(void) {
    pthread_mutex_unlock(&planner);
}

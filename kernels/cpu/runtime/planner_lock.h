/* FFTW's planner keeps global state, so every call that makes or destroys an FFTW plan goes between
 * these two. */
#ifndef CRK_KERNELS_CPU_RUNTIME_PLANNER_LOCK_H
#define CRK_KERNELS_CPU_RUNTIME_PLANNER_LOCK_H

void crk_lock_fftw_planner(void);
void crk_unlock_fftw_planner(void);

#endif

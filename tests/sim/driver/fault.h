/* Turns the signals that device work raises into CUDA errors, and passes all others on. */
#ifndef KTUNE_SIM_FAULT_H
#define KTUNE_SIM_FAULT_H

#include <cuda.h>
#include <stdbool.h>

/* Starts a detached thread that takes none of the application's signals. */
bool sim_fault_start_thread(void *(*function)(void *), void *argument);

/* On such a thread: gives the function's result, or the error for the fault that ended it. */
CUresult sim_fault_guard(CUresult (*function)(void *), void *argument);

#endif

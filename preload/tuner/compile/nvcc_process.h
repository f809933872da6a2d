/* Runs nvcc, so that neither its many processes nor its files outlast whoever waits for it. */
#ifndef KTUNE_TUNER_COMPILE_NVCC_PROCESS_H
#define KTUNE_TUNER_COMPILE_NVCC_PROCESS_H

#include "preload/common/process.h"

/* As child_fork. But this child outlives its parent for long enough to stop nvcc and clean up. */
int nvcc_process_fork(struct child *child);

/* For that child. Runs the command, whose first word is a path, and stops it once the parent has
 * gone. True if it succeeded. `output` gets both of its streams, or null, and the caller frees it.
 */
bool nvcc_process_run(const struct text_list *command, char **output);

#endif

/* The variables that a variant's image defines and that kernels can write. */
#ifndef KTUNE_TUNER_WORKER_VARIABLES_H
#define KTUNE_TUNER_WORKER_VARIABLES_H

#include "preload/common/file.h"
#include "preload/common/text.h"

/* Reads a cubin, PTX, and those parts of a fatbin that are not compressed. */
void variables_list(const struct blob *image, struct text_list *names);

#endif

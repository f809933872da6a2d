/* Whether an automatic rule can do anything for a kernel, as far as its PTX tells. */
#ifndef KTUNE_TUNER_SUPERVISOR_EXAMINE_H
#define KTUNE_TUNER_SUPERVISOR_EXAMINE_H

#include "policy/base/file.h"
#include "preload/common/record.h"

/* The record of a decline for the whole kernel, or null where nothing is against a tuning. */
json_object *examine_kernel(const struct blob *image, const char *symbol, unsigned cc);

#endif

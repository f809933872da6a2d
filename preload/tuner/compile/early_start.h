/* Whether a kernel's code is fit to start before its predecessor has ended.
 *
 * The assembler moves a non-coherent load ahead of `griddepcontrol.wait`, where it reads what the
 * predecessor has yet to write. A trial has no predecessor, so only the PTX can show this. */
#ifndef KTUNE_TUNER_COMPILE_EARLY_START_H
#define KTUNE_TUNER_COMPILE_EARLY_START_H

#include "policy/base/file.h"

/* True only if the image has the kernel's PTX for this GPU, and neither the kernel nor any device
 * function beside it has such a load. The image may itself be PTX. */
bool early_start_is_safe(const struct blob *image, const char *symbol, unsigned cc);

#endif

/* The types and helper functions that come before the kernel. */
#ifndef KTUNE_PTX_EMIT_PRELUDE_H
#define KTUNE_PTX_EMIT_PRELUDE_H

#include "policy/base/text.h"

/* Appends those that the kernel's source uses. */
void ptx_prelude_append(struct text_builder *text, const char *kernel);

#endif

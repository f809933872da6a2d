/* Short names that tell kernels apart, also where theirs differ only deep inside a template. */
#ifndef KTUNE_CLI_KERNEL_LABELS_H
#define KTUNE_CLI_KERNEL_LABELS_H

#include "policy/base/text.h"

#define KERNEL_LABEL_WIDTH 60

/* Adds a label for each demangled name, in order, and no two alike. It is the name without its
 * return type and parameter lists, or else the bare name with the words in which it differs from
 * the others of that bare name, as in "for_each[advect,lambda#2]". */
void kernel_labels_add(struct text_list *labels, const struct text_list *names);

#endif

/* Files of the CUDA toolkits that a machine may have. Patterns are the shell's, with braces. */
#ifndef KTUNE_TUNER_COMPILE_TOOLKITS_H
#define KTUNE_TUNER_COMPILE_TOOLKITS_H

#include "policy/base/text.h"

/* Adds what matches in one folder, which may be null. */
void toolkits_find_in(struct text_list *paths, const char *folder, const char *pattern);

/* The same in each folder of a variable such as PATH. A relative folder is passed over. */
void toolkits_find_along(struct text_list *paths, const char *variable, const char *pattern);

/* The same in each toolkit that the environment names, and then in those in the usual places. */
void toolkits_find(struct text_list *paths, const char *pattern);

/* A driver loads the code of toolkits up to its own major version. Version 0 stands for no driver,
 * which sets no limit. */
int toolkits_newest_major(int driver_version);

#endif

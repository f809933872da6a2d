/* Where ktune's own files are, and the file names that users give. The caller frees each path. */
#ifndef KTUNE_COMMON_PATHS_H
#define KTUNE_COMMON_PATHS_H

#include "policy/base/error.h"

#include <stdbool.h>

#define PATHS_LIBRARY "libktune.so"
#define PATHS_PRELOAD_SEPARATORS " :"

/* A file name with %p, %h, %q{VAR} and %% replaced, made absolute. */
char *paths_expand(const char *name);

/* Beside the running code, or where an installation has them. Null if they are not there. */
char *paths_library(void);
char *paths_program(void);

/* The loaded file that holds this function, or null. */
char *paths_object(const void *function);

/* Whether LD_PRELOAD can name it. */
bool paths_is_preloadable(const char *path);

/* A new folder under TMPDIR, or null. Removing it takes its contents along, and frees the path. */
char *paths_make_temporary(struct error *error);
void paths_remove_temporary(char *folder);

#endif

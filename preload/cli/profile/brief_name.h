/* A kernel's name cut down to what people look for in it: the operation, and its types. */
#ifndef KTUNE_CLI_PROFILE_BRIEF_NAME_H
#define KTUNE_CLI_PROFILE_BRIEF_NAME_H

#include "preload/cli/format.h"

/* The demangled name without its return type and parameters. A long one loses its namespaces and
 * the scopes around lambdas. While it is over the width, it then loses numbers and repeated
 * template arguments, and then its end. */
struct phrase brief_name(const char *name, size_t width);

#endif

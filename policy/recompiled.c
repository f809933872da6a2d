#include "policy/recompiled.h"

const char *const transformation_names[TRANSFORM_COUNT] = {
    [TRANSFORM_CONSTANTS] = "constants", [TRANSFORM_NO_ALIAS] = "no_alias",
    [TRANSFORM_REGISTERS] = "registers", [TRANSFORM_RESHAPE] = "reshape",
    [TRANSFORM_MERGE] = "merge",         [TRANSFORM_VECTORS] = "vectors",
    [TRANSFORM_UNROLL] = "unroll",       [TRANSFORM_OVERLAP] = "overlap",
};

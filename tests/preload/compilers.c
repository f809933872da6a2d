/* Sources compile as their authors expect, with a compiler that suits the GPU. */
#include "tests/preload/policies.h"

const struct example compiler_examples[] = {
    {0},
};

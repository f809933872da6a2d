/* Trials run under the conditions of the application's launch, or the key is declined. */
#include "tests/preload/policies.h"

const struct example sandbox_examples[] = {
    {0},
};

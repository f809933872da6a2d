/* A winner sees the application's module variables, whenever they change. */
#include "tests/preload/policies.h"

const struct example variable_examples[] = {
    {0},
};

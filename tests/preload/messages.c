/* Messages name the true cause, and text stays text. */
#include "tests/preload/policies.h"

const struct example message_examples[] = {
    {0},
};

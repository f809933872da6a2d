/* The shipped rules for ATen's sums and backward passes, on random launches of stand-ins. */
#include "tests/preload/policies.h"

/* The simulation cannot run clusters. */
#define RANDOM(name, seeds, launches, winners)                                                     \
    {                                                                                              \
        name, .simulation_only = "the stand-ins compute in one thread", .runs = {                  \
            {.command = "sums " seeds,                                                             \
             .environment = "KTUNE_POLICY=pytorch KTUNE_SIM_CC=80",                                \
             .output = #launches " right\n",                                                       \
             .decisions = (winners),                                                               \
             .all_right = true},                                                                   \
        }                                                                                          \
    }

const struct example sum_examples[] = {
    RANDOM("rows_and_columns", "sum-bf16 44 6", 6, "tuned blocks * x5"),
    RANDOM("norms", "layer-input 1 1 rms-parameters 1 1 layer-groups 1 1", 3,
           "tuned groups; tuned held *; tuned parts *"),
    RANDOM("softmax", "log-softmax-widened 1 1", 1, "tuned held *"),
    {0},
};

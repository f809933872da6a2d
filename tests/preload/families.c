/* The shipped families: each application passes its own check bare, cold and warm. */
#include "tests/preload/policies.h"

#define APPLICATION(name) "$BUILD/kernels/" name "$SIM --small"
#define POLICY(name, file) "KTUNE_POLICY=$ROOT/kernels/" name "/" file

/* `keys` is how many its small cases have. A busy machine may end a search early, so the winners
 * of two directories may differ. The last run therefore takes the fast path on the same cache. */
#define FAMILY(name, file, keys)                                                                   \
    {                                                                                              \
        name "/" file, .runs = {                                                                   \
            {.command = APPLICATION(name),                                                         \
             .environment = "KTUNE_MODE=off",                                                      \
             .output = "case=* check=ok *"},                                                       \
            {.command = APPLICATION(name),                                                         \
             .environment = POLICY(name, file),                                                    \
             .output = "case=* check=ok *",                                                        \
             .decisions = "tuned * x" #keys,                                                       \
             .all_right = true},                                                                   \
            {.command = APPLICATION(name),                                                         \
             .environment = POLICY(name, file),                                                    \
             .output = "case=* check=ok *",                                                        \
             .decisions = "cached * x" #keys},                                                     \
            {.command = APPLICATION(name),                                                         \
             .environment = POLICY(name, file) " KTUNE_TRACE=",                                    \
             .output = "case=* check=ok *",                                                        \
             .launches_as_before = true},                                                          \
        }                                                                                          \
    }

/* The application checks eight random launches, and makes each twice. Only a key's first launch is
 * the original's. The simulation has no clusters. */
#define CHANNELS(operation, keys)                                                                  \
    {                                                                                              \
        "channels/" operation, .runs = {                                                           \
            {.command = "channels$SIM " operation " 1 8",                                          \
             .environment = "KTUNE_POLICY=pytorch KTUNE_SIM_CC=80",                                \
             .decisions = "tuned * x" #keys,                                                       \
             .after_trace = "[ $(grep -c '\"launch\".*\"rule\"' trace.jsonl) -ge 12 ]",            \
             .all_right = true},                                                                   \
        }                                                                                          \
    }

#define CHANNELS_IN_CLUSTERS(operation)                                                            \
    {                                                                                              \
        "channels/any-" operation, .gpu_only = "the simulation has no clusters", .runs = {         \
            {.command = "channels " operation " 1 10 any",                                         \
             .environment = "KTUNE_POLICY=pytorch",                                                \
             .decisions = "tuned * x10",                                                           \
             .all_right = true},                                                                   \
        }                                                                                          \
    }

/* The application makes three launches, and the winner must take the last two. */
#define FOREACH(layout, operation)                                                                 \
    {                                                                                              \
        "foreach/" layout " lists", .whole_cpu = true, .runs = {                                   \
            {.command = "foreach-" layout "$SIM " operation,                                       \
             .environment = "KTUNE_POLICY=pytorch",                                                \
             .decisions = "tuned parts * x1",                                                      \
             .after_trace = "[ $(grep -c '\"launch\".*\"variant\":\"parts' trace.jsonl) = 2 ]",    \
             .all_right = true},                                                                   \
        }                                                                                          \
    }

const struct example family_examples[] = {
    FAMILY("matmul", "ktune.yaml", 2),
    FAMILY("matmul", "tiled.yaml", 2),
    FAMILY("softmax", "ktune.yaml", 4),
    FAMILY("pointwise", "ktune.yaml", 5),
    FAMILY("row_sums", "ktune.yaml", 3),
    FAMILY("accumulate", "ktune.yaml", 2),
    {"layer_norm/every_layout_is_as_exact_as_aten",
     .runs = {{.command = "layer-norm$SIM layouts", .environment = "KTUNE_MODE=off"}}},
    {"layer_norm/the_first_and_the_last_version_are_replaced",
     .runs = {{.command = "layer-norm$SIM rules",
               .environment = "KTUNE_POLICY=pytorch",
               .decisions = "tuned * x3",
               .after_trace =
                   "[ $(grep -cE 'launch.*\"variant\":\"(held|streamed)' trace.jsonl) = 3 ]",
               .all_right = true}}},
    CHANNELS("batch-statistics", 1),
    CHANNELS("batch-apply", 3),
    CHANNELS("batch-backward", 3),
    CHANNELS("group-statistics", 1),
    CHANNELS("group-sums", 1),
    CHANNELS("group-affine", 1),
    CHANNELS("group-gradient", 1),
    CHANNELS("pool-forward", 2),
    CHANNELS("pool-backward", 1),
    CHANNELS("upsample-forward", 1),
    CHANNELS("upsample-backward", 1),
    CHANNELS_IN_CLUSTERS("batch-statistics"),
    CHANNELS_IN_CLUSTERS("batch-backward"),
    FOREACH("short", "square-root"),
    FOREACH("long", "div-scalars"),
    {0},
};

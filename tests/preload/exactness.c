/* Tolerances that follow the data's size. */
#include "tests/preload/policies.h"

#define ALL_THREE "{kernel: columns_scaled}, {kernel: columns_storing}, {kernel: columns_backwards}"

#define AT_SCALE(scale)                                                                            \
    {                                                                                              \
        .rules = COLUMNS("tolerance: {mtol: 1e-5},", ALL_THREE), .before = FORGET,                 \
        .app = "columns:" scale " columns:" scale,                                                 \
        .story = "original; tuned columns_backwards; columns_backwards", .candidates = {           \
            "columns_scaled mismatch: `sums*",                                                     \
            "columns_storing mismatch: with other values in place of zeros*"                       \
        }                                                                                          \
    }

const struct example exactness_examples[] = {
    {"one mtol tells right from wrong at every scale",
     .runs = {AT_SCALE("1e-9"), AT_SCALE("1e-4"), AT_SCALE("1")}},
    {"zeros prove nothing under mtol, and deterministic mode ignores it",
     .simulation_only = HOST_LOGIC,
     .runs = {{.rules = COLUMNS("tolerance: {sums: {mtol: 1e-5}},", "{kernel: columns_backwards}"),
               .app = "columns:0 columns columns",
               .story = "original x2; tuned columns_backwards; columns_backwards"},
              {.environment = "KTUNE_DETERMINISTIC=1",
               .app = "columns columns",
               .story = "original; tuned original; original",
               .candidates = {"columns_backwards mismatch*"}}}},
    {0},
};

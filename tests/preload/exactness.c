/* Tolerances that follow the data's size, and candidates that are more exact than the original. */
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

#define EXACT "reference: {source: sources/columns_exact.cu, kernel: exact},"
#define COARSE(keys, variants)                                                                     \
    RULE("columns_coarse", COLUMNS_ARGS, "budget_ms: 100000, tolerance: {mtol: 2e-6}, " keys,      \
         variants)
#define COARSE_TWICE "kernel:columns_coarse columns columns"
#define BACKWARDS "{kernel: columns_backwards}"
#define OFF(name, errors)                                                                          \
    "{name: " name ", kernel: columns_off, pass: [sums, x, rows, cols, " errors "]}"
#define NONE_WINS "original; tuned original; original"
#define BACKWARDS_WINS "original; tuned columns_backwards; columns_backwards"

const struct example exactness_examples[] = {
    {"one mtol tells right from wrong at every scale",
     .runs = {AT_SCALE("1e-9"), AT_SCALE("1e-4"), AT_SCALE("1")}},
    {"an element that the launch leaves alone does not widen mtol",
     .runs = {{.rules = COLUMNS("tolerance: {mtol: 1e-5},", ALL_THREE),
               .app = "columns-beside-leftover",
               .story = "original; tuned columns_backwards",
               .candidates = {"columns_scaled mismatch: `sums*"}}}},
    {"zeros prove nothing under mtol, and deterministic mode ignores it",
     .simulation_only = HOST_LOGIC,
     .runs = {{.rules = COLUMNS("tolerance: {sums: {mtol: 1e-5}},", "{kernel: columns_backwards}"),
               .app = "columns:0 columns columns",
               .story = "original x2; tuned columns_backwards; columns_backwards"},
              {.environment = "KTUNE_DETERMINISTIC=1",
               .app = "columns columns",
               .story = "original; tuned original; original",
               .candidates = {"columns_backwards mismatch*"}}}},
    {"a candidate that is no less exact than the original passes by the reference",
     .runs =
         {{.rules = COARSE("", BACKWARDS), .app = COARSE_TWICE, .story = NONE_WINS},
          {.rules = COARSE(EXACT, OFF("spike", "600, 0") ", " OFF(
                                      "bias", "250, 250") ", {kernel: columns_infinite}, {kernel: "
                                                          "columns_storing}, " BACKWARDS),
           .app = COARSE_TWICE,
           .story = BACKWARDS_WINS,
           .after = "ktune check | grep -q 'compiled 1 candidate'",
           .candidates = {"spike mismatch: *in `sums`, its largest and root-mean-square errors*",
                          "bias mismatch: *in `sums`, its largest and root-mean-square errors*",
                          "columns_infinite mismatch: *other elements are NaN or infinite",
                          "columns_storing mismatch: with other values in place of zeros*"}},
          {.environment = "KTUNE_DETERMINISTIC=1",
           .app = COARSE_TWICE,
           .story = NONE_WINS,
           .candidates = {"columns_backwards mismatch: !(*reference*)"}}}},
    {"a reference excuses nothing in a buffer without a tolerance", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = RULE("columns_coarse",
                             "float sums[cols], float x[rows * cols], int rows, int cols",
                             "tolerance: {x: {rtol: 1e-5}}, " EXACT, BACKWARDS),
               .app = COARSE_TWICE,
               .story = NONE_WINS,
               .candidates = {"columns_backwards mismatch: !(*reference*)"}}}},
    {"a reference that is wrong, faults or does not fit admits nothing",
     .simulation_only = HOST_LOGIC,
     .runs = {{.rules = COARSE("reference: {source: sources/columns_exact.cu, kernel: exact, pass: "
                               "[sums, x, 1, cols]},",
                               BACKWARDS),
               .app = COARSE_TWICE " columns columns columns columns columns columns columns",
               .story = "original x8; declined *proves nothing*`reference` is wrong; original",
               .starts_tuner = true},
              {.rules = COARSE("reference: {source: sources/columns_exact.cu, kernel: trapping},",
                               BACKWARDS),
               .app = COARSE_TWICE,
               .story = NONE_WINS,
               .messages = {"ktune: warning: *fault: *`reference` cannot judge that*"}},
              {.rules = COARSE(
                   "reference: {source: sources/columns_exact.cu, kernel: exact, pass: sums},",
                   BACKWARDS),
               .app = COARSE_TWICE,
               .story = NONE_WINS,
               .messages = {"ktune: warning: *needs the rule's `reference`: *`pass`"}}}},
    {"a reference is compiled only when it is needed, but counts for the cache",
     .simulation_only = HOST_LOGIC,
     .runs =
         {{
              .rules =
                  COLUMNS("tolerance: {mtol: 1e-5}, reference: {source: exact.cu},", BACKWARDS),
              .before = "echo broken > exact.cu",
              .app = "columns columns",
              .story = BACKWARDS_WINS,
          },
          {.before = "echo edited > exact.cu", .app = "columns columns", .story = BACKWARDS_WINS}}},
    {"an audit judges by the reference too",
     .runs = {{.rules = COARSE("background: true, " EXACT, BACKWARDS),
               AUDITING(""),
               .app = "kernel:columns_coarse 'columns-until:found the winner right'",
               .decisions = "tuned columns_backwards"}}},
    {0},
};

/* What each key of a variant does. `increment`'s variants print a mark of their own. */
#include "tests/preload/policies.h"

#define PREBUILT(format)                                                                           \
    {                                                                                              \
        .rules =                                                                                   \
            INCREMENT("", "{source: images/prebuilt." format ", kernel: increment_prebuilt}"),     \
        .app = "increment increment", .output = "64 -64 ",                                         \
        .story = "original; tuned increment_prebuilt; increment_prebuilt"                          \
    }

/* The variant called `with` has the key, and `without` differs only in lacking it. */
#define WITH_AND_WITHOUT(common, key)                                                              \
    "{name: with, " common ", " key "}, {name: without, " common "}"
#define WITH_WINS "original; tuned with; with"

const struct example variant_examples[] = {
    {"params become macros", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("", "{name: c, source: sources/variants.cu, "
                                      "params: {MARK: [2, 3]}}"),
               .app = "increment increment",
               .output = "64 3 ",
               .story = "original; tuned c MARK=3; c",
               .candidates = {"c MARK=2 ok"}}}},
    {"a constant that changes makes a new key, whatever `key` says",
     .runs = {{.rules = INCREMENT("key: [],", "{name: c, source: sources/variants.cu, "
                                              "constants: {MARK: n / 100}}"),
               .app =
                   "increment increment n:512 increment increment n:599 increment n:1024 increment",
               .output = "64 10 64 5 5 10 ",
               .story = "original; tuned c; c; original; tuned c; c x3"},
              {.app = "n:500 increment n:1000 increment",
               .output = "5 10 ",
               .story = "cached c; c; cached c; c"}}},
    {"constants are put into a template",
     .runs = {{.rules =
                   INCREMENT("", "{name: t, source: sources/variants.cu, constants: "
                                 "{ITEMS: n / 256}, kernel: 'increment_template<float, ITEMS>'}"),
               .app = "increment increment",
               .output = "64 4 ",
               .story = "original; tuned t; t"}}},
    {"params are put into a template",
     .runs = {{.rules = INCREMENT("", "{name: t, source: sources/variants.cu, params: {T: float, "
                                      "ITEMS: [2, 4, 8]}, kernel: 'increment_template<T, ITEMS>'}"),
               .app = "increment increment",
               .output = "64 4 ",
               .story = "original; tuned t T=float ITEMS=4; t"}}},
    {"options reach the compiler, and the toolkit's headers are found",
     .runs = {{.rules = INCREMENT("", "{name: o, source: outer.cu, params: {M: [2, 9]}, "
                                      "options: -DMARK=$M -I sources}"),
               .before = "printf '#include <%s>\\n' cuda_fp16.h cuda_bf16.h variants.cu > outer.cu",
               .app = "increment increment",
               .output = "64 9 ",
               .story = "original; tuned o M=9; o"}}},
    {"a source may be PTX, a cubin or a fatbin",
     .runs = {PREBUILT("ptx"), PREBUILT("cubin"), PREBUILT("fatbin")}},
    {"a candidate that spills is reported and competes",
     .gpu_only = "the simulation has no registers",
     .runs = {{.rules = ADD("", "{source: sources/variants.cu, kernel: add_spilling, "
                                "options: --maxrregcount=24}"),
               .app = "add add",
               .story = "original; tuned add_spilling; add_spilling",
               .candidates = {"add_spilling ok spills"}}}},
    {"pass rearranges the arguments",
     .runs = {{.rules =
                   ADD("", WITH_AND_WITHOUT("kernel: add_reordered", "pass: [2 * n, y, x, z]")),
               .app = "add add",
               .story = WITH_WINS,
               .candidates = {"without !(ok*)`pass`*"}}}},
    {"shared opts in above 48 KiB",
     .runs = {{.rules =
                   ADD("", "{kernel: add_staged, params: {KIB: [64, 512]}, shared: KIB << 10}"),
               .app = "add add",
               .story = "original; tuned add_staged KIB=64; add_staged",
               .candidates = {"add_staged KIB=512 launch_failed*"}}}},
    {"cluster is given to the driver",
     .runs = {{.rules =
                   ADD("", "{kernel: add_in_pairs, params: {C: [2, 32]}, cluster: C, grid: 32}"),
               .app = "add add",
               .story = "original; tuned add_in_pairs C=2; add_in_pairs",
               .candidates = {"add_in_pairs C=32 launch_failed*"}}}},
    {"cooperative lets a variant synchronise its grid",
     .runs = {{.rules = ADD("", "{name: with, kernel: add_across_grid, cooperative: true},"
                                "{name: without, kernel: add_across_grid, block: 256}"),
               .app = "add add",
               .messages = {"ktune: warning: *without: fault*"},
               .story = WITH_WINS}}},
    {"dependent_launch lets a winner start early", .whole_gpu = true,
     .gpu_only = "a simulated kernel never starts before its predecessor has ended",
     .runs = {{.rules = INCREMENT("", "{kernel: increment_waiting, dependent_launch: true}"),
               .app = "dependent dependent",
               .output = "64 2 ",
               .story = "original x2; tuned increment_waiting; original; increment_waiting"}}},
    {"zero_before_launch serves real launches too",
     .runs = {{.rules = RULE(
                   "sum_storing", SUM_ARGS, "write_only: total,",
                   WITH_AND_WITHOUT("kernel: sum, block: 256", "zero_before_launch: total")),
               .app = "n:256 kernel:sum_storing sum:5 sum:5",
               .story = WITH_WINS,
               .candidates = {"without mismatch*"}}}},
    {"an overlap with a zeroed buffer is found in a launch like the last",
     .simulation_only = HOST_LOGIC,
     .runs = {{.rules = RULE("sum_storing", SUM_ARGS, "write_only: total,",
                             "{kernel: sum, block: 256, zero_before_launch: total}"),
               .app = "n:256 kernel:sum_storing sum:5 sum:5 sum:5 sum-into-input sum:5",
               .output = "32640 ",
               .story = "original; tuned sum; sum x2; original; sum"}}},
    {0},
};

/* Variants of several launches, and their scratch memory. */
#include "tests/preload/policies.h"

#define SOURCE "source: sources/columns_in_parts.cu"

#define SPLIT(name, kernel, parts, scratch)                                                        \
    "{name: " name ", " SOURCE ", params: {PARTS: " parts "}, scratch: {" scratch "}, launches: [" \
    "{kernel: '" kernel "', grid: [cols / 64, PARTS], pass: [partial, x, rows, cols]}, "           \
    "{kernel: finish, pass: [sums, partial, PARTS, cols]}]}"

/* With 32 rows it takes half of all that ktune may take. */
#define ENOUGH "partial: 4 * PARTS * cols, ample: 'if(rows == 32, 200 << 20, 0)'"
#define TWO SPLIT("two", "split<PARTS>", "4", ENOUGH)

#define RULE_WITH(keys, variants)                                                                  \
    COLUMNS("key: cols, budget_ms: 100000, tolerance: {mtol: 1e-5}, " keys, variants)

#define TUNES                                                                                      \
    {                                                                                              \
        .rules = RULE_WITH("", TWO), .app = "columns", .story = "original; tuned two PARTS=4"      \
    }
#define CACHED "cached two PARTS=4; "
#define NO_SCRATCH "ktune: warning: columns: the original runs while there is no scratch memory: "

#define UNSET SPLIT("unset", "split_adding", "4", ENOUGH)
#define SHORT SPLIT("short", "split<PARTS>", "4", "partial: 4 * PARTS * cols - 4")
#define HUGE SPLIT("huge", "split<PARTS>", "4", "partial: 1 << 30")
#define HALVES                                                                                     \
    "{name: halves, " SOURCE ", launches: [{kernel: add_part, pass: [sums, x, rows, cols, 0]}, "   \
    "{kernel: add_part, pass: [sums, x, rows, cols, 1]}]}"
#define UNPASSED "{name: unpassed, " SOURCE ", launches: [{kernel: finish}, {kernel: add_part}]}"
#define IGNORES_NAN                                                                                \
    "{name: lax, " SOURCE ", scratch: {partial: 20 * cols}, launches: ["                           \
    "{kernel: 'split<4>', grid: [cols / 64, 4], pass: [partial, x, rows, cols]}, "                 \
    "{kernel: finish_with_unset, pass: [sums, partial, 4, cols]}]}"

const struct example launches_examples[] = {
    {"two launches win, cold and warm, and flawed ones lose",
     .runs = {{.rules = RULE_WITH("", SPLIT("two", "split<PARTS>", "[2, 4]",
                                            ENOUGH) ", " UNSET ", " SHORT ", " HUGE ", " HALVES
                                                    ", " UNPASSED),
               .app = "columns columns",
               .story = "original; tuned two PARTS=4; two",
               .candidates = {"two PARTS=2 ok", "unset PARTS=4 mismatch: *nan*",
                              "short PARTS=4 mismatch: *outside its scratch memory `partial`",
                              "huge PARTS=4 skipped: *256 MiB",
                              "halves mismatch: only its last launch may change*",
                              "unpassed launch_failed: in launch 2, *`pass`*"}},
              {.app = "rows:48 columns way:config-ptsz-packed-kernel columns",
               .story = CACHED "two; " CACHED "two"}}},
    {"a variant that reads scratch memory unset loses, even if it ignores NaN",
     .runs = {{.rules = RULE_WITH("", IGNORES_NAN),
               .app = "columns",
               .story = "original; tuned original",
               .candidates = {"lax mismatch: with other bytes in its scratch memory*"}}}},
    {"threads and streams get scratch memory of their own",
     .runs = {TUNES,
              {.app = "columns columns-in-threads:own columns-in-threads:shared "
                      "columns-in-threads:per-thread",
               .decisions = "cached two PARTS=4",
               .after_trace = "test $(grep -c '\"variant\":\"two\"' trace.jsonl) = 241"}}},
    {"a graph keeps its scratch memory beside other launches",
     .runs = {TUNES,
              {.app = "columns columns-in-graph columns-beside-capture",
               .story = CACHED "two x62"}}},
    {"scratch memory comes back with its graph, and has a limit",
     .runs = {TUNES,
              {.app = "rows:32 columns columns-graphs:destroyed", .story = CACHED "two x5"},
              {.app = "rows:32 columns columns-graphs:kept",
               .messages = {NO_SCRATCH "*512 MiB*"},
               .story = CACHED "two x3; original x2"}}},
    {"no launch waits for scratch memory beside a kernel that waits for the host",
     .whole_gpu = true,
     .runs = {TUNES,
              {.app = "columns start-poller rows:32 columns stop-poller",
               .story = CACHED "two; original x2; two"}}},
    {"the application gets scratch memory back", .whole_gpu = true,
     .runs = {TUNES,
              {.app = "columns note-free rows:32 columns take-noted", .story = CACHED "two x2"},
              {.app = "columns note-free rows:32 columns end:reset as-free-as-noted columns",
               .story = CACHED "two x2; " CACHED "two"},
              {.app = "columns note-free rows:32 columns-graphs:kept end:release take-noted",
               .messages = {NO_SCRATCH "*512 MiB*"},
               .story = CACHED "two x3; original x2"}}},
    {"the original runs without scratch memory, and after a refused launch",
     .simulation_only = SHAPED_MACHINE,
     .runs = {TUNES,
              {.environment = "KTUNE_SIM_FAIL=app/cuMemCreate:1+:2",
               .app = "columns columns",
               .messages = {NO_SCRATCH "*OUT_OF_MEMORY"},
               .story = CACHED "original x2"},
              {.environment = "KTUNE_SIM_FAIL=app/cuLaunchKernel:2:701",
               .app = "columns columns",
               .story = CACHED "original; two"}}},
    {"two launches are tuned from a capture, and loaded early", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = RULE_WITH("load: early,", TWO),
               .environment = "KTUNE_MODE=capture",
               .app = "columns",
               .story = "original; captured *",
               .after = "ktune tune > tuned.txt && ktune check > checked.txt && "
                        "grep -q 'two: 1 candidate of 2 launches' checked.txt"},
              {.app = "columns", .story = CACHED "two"}}},
    {"two launches are tuned in the background, and audited",
     .runs = {{.rules = RULE_WITH("background: true,", TWO),
               AUDITING(""),
               .app = "'columns-until:found the winner right'",
               .decisions = "tuned two PARTS=4"}}},
    {0},
};

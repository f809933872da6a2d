/* Kernels that reach memory through tables of pointers, or through buffer lists. */
#include "tests/preload/policies.h"

#define KERNEL(name) "image:tables.fatbin kernel:rows_" name " "
#define BY_TABLE KERNEL("by_table")
#define ANY_FORM PLAIN("'rows_*'")
#define LATER "- {match: 'rows_*', background: true, budget_ms: 100000, variants: [" BLOCKS "]}\n"

#define AT_FIRST_SIGHT(steps) .before = FORGET, .app = steps " batch:2", .story = COLD "reshape"
#define DECLINES(reason)                                                                           \
    .messages = {"ktune: warning: *not tuned*" reason}, .story = "original; declined *; original"

#define UNTIL_IN_USE " 'batch-until:in use' "
#define UNTIL_RIGHT " 'batch-until:found the winner right' "
#define TUNED .decisions = "tuned reshape BLOCK=256"

/* A tuner needs 768 MiB beside its copies, and the first row here lies in 4 MiB. */
#define LITTLE_MEMORY "KTUNE_MAX_MEMORY=780M"
#define LARGE_ROWS "next-buffer:chunks table:1"
#define NAMES_THE_LIMIT                                                                            \
    "*lead to 2 more allocations*tuning needs * MiB*a limit of 780 MiB*raise KTUNE_MAX_MEMORY*"

#define CAPTURES(steps)                                                                            \
    .before = FORGET, .environment = "KTUNE_MODE=capture", .app = steps " batch",                  \
    .story = "original; captured *"
#define TUNE .environment = "KTUNE_TRACE=tune.jsonl", .command = "ktune tune"
#define WINS .output = "*reshape BLOCK=256 wins*"

/* The rule sees the pointers of `add` only as numbers. Its output is listed in two halves. */
#define LISTED(size, variants)                                                                     \
    RULE("add", "long z, long x, long y, int n",                                                   \
         "key: n, buffer_lists: {out: {type: float, count: 2, address: z + index * 2 * n, "        \
         "size: " size "}, in: {type: const float, count: 2, address: 'if(index, x, y)', "         \
         "size: n}},",                                                                             \
         variants)

#define SCATTERED(keys)                                                                            \
    RULE("increment", "long x, int n, long seen",                                                  \
         keys " buffer_lists: {x: {type: float, count: n / 2, address: x + 8 * index, size: 1}},", \
         BLOCKS)

const struct example table_examples[] = {
    {"tables, tables of tables and structs in variables are tuned at first sight",
     .runs = {{.rules = ANY_FORM, AT_FIRST_SIGHT(BY_TABLE "table")},
              {.app = BY_TABLE "table batch:2", .story = WARM "reshape"},
              {AT_FIRST_SIGHT(KERNEL("by_nested_tables") "table")},
              {AT_FIRST_SIGHT(KERNEL("by_variable") "table")},
              {AT_FIRST_SIGHT(BY_TABLE "next-buffer:chunks table")}}},
    {"a table that is declared const leads to writable rows",
     .runs = {{.rules = RULE("rows_by_table",
                             "float *const table[2 * rows], const int *next, "
                             "int rows, int length",
                             "", BLOCKS),
               AT_FIRST_SIGHT(BY_TABLE "table")},
              {.rules = RULE("rows_by_table",
                             "float *const table[2 * rows], const int *next, "
                             "int rows, int length",
                             "background: true, budget_ms: 100000,", BLOCKS),
               EAGER(""),
               .app = BY_TABLE "table" UNTIL_IN_USE,
               TUNED}}},
    {"tables that the kernel writes or that change between launches are tuned",
     .runs = {{.rules = ANY_FORM, AT_FIRST_SIGHT(BY_TABLE "table kernel-writes-tables")},
              {AT_FIRST_SIGHT(BY_TABLE "table rows-take-turns")},
              {.rules = LATER,
               EAGER(""),
               .app = BY_TABLE "table rows-take-turns" UNTIL_IN_USE,
               TUNED}}},
    {"words that no kernel follows are no obstacle, even if their targets do not fit",
     .runs =
         {{.rules = ANY_FORM, AT_FIRST_SIGHT(BY_TABLE "table unused-words")},
          {.environment = LITTLE_MEMORY, AT_FIRST_SIGHT(BY_TABLE "table unused-words:64")},
          {.rules = LATER, EAGER(""), .app = BY_TABLE "table unused-words" UNTIL_IN_USE, TUNED}}},
    {"a table far into its buffer is tuned at the second launch",
     .runs = {{.rules = ANY_FORM,
               .app = KERNEL("by_distant_table") "table batch:3",
               .story = "original; " COLD "reshape"}}},
    {"thousands of small allocations are tuned", .whole_cpu = true,
     .runs =
         {{.rules = ANY_FORM, AT_FIRST_SIGHT(BY_TABLE "n:16384 table:1024")},
          {.rules = LATER, EAGER(""), .app = BY_TABLE "n:16384 table:1024" UNTIL_IN_USE, TUNED}}},
    {"a wrong variant is rejected for what it leaves in a target",
     .runs = {{.rules = "- {match: rows_assigned, variants: [{name: half, "
                        "kernel: rows_assigned_by_half}]}\n",
               .app = KERNEL("assigned") "table batch:2",
               .story = "original; tuned original; original",
               .candidates = {"half mismatch: byte * of the buffer at *"}}}},
    {"targets that do not fit are declined with the limit, and tuned once it is raised",
     .runs = {{.rules = RECOMPILE("rows_plainly", "[registers]"),
               .environment = LITTLE_MEMORY,
               .app = KERNEL("plainly") LARGE_ROWS " batch:2",
               DECLINES(NAMES_THE_LIMIT)},
              {.app = KERNEL("plainly") LARGE_ROWS " batch", .story = "original; tuned *"},
              {.rules = LATER,
               EAGER(LITTLE_MEMORY),
               .app = BY_TABLE LARGE_ROWS " 'batch-until:not tuned'",
               .messages = {"ktune: warning: *not tuned" NAMES_THE_LIMIT},
               .decisions = "declined *",
               .starts_tuner = true}}},
    {"targets in pinned or managed memory are declined",
     .runs = {{.rules = ANY_FORM,
               .app = BY_TABLE "next-buffer:pinned table batch:2",
               DECLINES("a pointer in its memory leads into pinned host memory*")},
              {.app = BY_TABLE "next-buffer:managed table batch:2",
               DECLINES("a pointer in its memory leads into managed memory*")}}},
    {"in the background each level of tables takes a snapshot, and audits have the targets",
     .runs = {{.rules = LATER,
               AUDITING(""),
               .app = KERNEL("by_nested_tables") "table" UNTIL_RIGHT,
               TUNED,
               .log = "*follows pointers*the original*follows pointers*seems to point*follows "
                      "pointers*seems to point*wins*"},
              {AUDITING("KTUNE_AUDIT=all"), .app = KERNEL("by_nested_tables") "table" UNTIL_IN_USE,
               .decisions = "cached reshape BLOCK=256"}}},
    {"an audit finds the targets of a winner from the cache",
     .runs = {{.rules = ANY_FORM, AT_FIRST_SIGHT(BY_TABLE "table")},
              {AUDITING("KTUNE_AUDIT=all"), .app = BY_TABLE "table" UNTIL_RIGHT,
               .decisions = "cached reshape BLOCK=256", .starts_tuner = true}}},
    {"a table with new targets at each launch is given up in the background",
     .simulation_only = HOST_LOGIC,
     .runs = {{.rules = LATER,
               EAGER(""),
               .app = BY_TABLE "table:1 'renew-until:not tuned'",
               .messages = {"ktune: warning: *not tuned*its tables keep changing*"},
               .decisions = "declined *",
               .starts_tuner = true}}},
    {"a recompiled winner stays right when its rows come to alias, or lose their alignment",
     .whole_gpu = true,
     .runs = {{.rules = RECOMPILE("rows_plainly", "[no_alias, vectors, reshape, merge]"),
               .app = KERNEL("plainly") "many-blocks table batch:2 batch-aliased misalign:4 "
                                        "batch-aliased batch",
               .story = "original; tuned recompile plan=*; recompile x4"}}},
    {"an automatic rule tunes a batched kernel, even if each launch leaves what the last one left",
     .whole_gpu = true,
     .runs = {{.rules = RECOMPILE("rows_assigned", "[reshape]") "automatic: true",
               EAGER("KTUNE_HOT_S=0"),
               .app = KERNEL("assigned") "many-blocks table 'batch-until:wins,*in use'",
               .decisions = "interim recompile plan=*; tuned recompile plan=*",
               .log = "*captured with their targets: its memory seems to point*",
               .after = RECOMPILED_RAN}}},
    {"a graph's node is tuned with its targets",
     .runs = {{.rules = ANY_FORM, .app = BY_TABLE "n:4096 table:128 batch-replays:3", TUNED}}},
    {"a capture holds the targets",
     .runs = {{.rules = ANY_FORM, CAPTURES(KERNEL("by_nested_tables") "n:4096 table:256")},
              {TUNE, WINS},
              {.app = KERNEL("by_nested_tables") "n:4096 table:256 batch",
               .story = "cached *; reshape"},
              {CAPTURES(BY_TABLE "next-buffer:pinned table")},
              {TUNE, .status = 1, .messages = {"ktune tune: *leads into pinned host memory*"}}}},
    {"listed buffers are copied and compared, also by way of a capture",
     .runs = {{.rules = LISTED("n / 2", BLOCKS ", {kernel: add_half}"),
               .app = "add add",
               .story = COLD "reshape",
               .candidates = {"add_half mismatch: *`out?512?`*"}},
              {.before = FORGET,
               .environment = "KTUNE_MODE=capture",
               .app = "add",
               .story = "original; captured *"},
              {TUNE, WINS}}},
    {"a list that leads astray is declined by name",
     .runs = {{.rules = LISTED("n / 2", BLOCKS),
               .app = "next-buffer:pinned add",
               .messages = {"ktune: warning: *not tuned*`*` points into pinned host memory*"},
               .story = "declined *; original"},
              {.rules = LISTED("1 << 40", BLOCKS),
               .app = "add add",
               DECLINES("`out` is declared with * bytes*")},
              {.rules = LISTED("-n", BLOCKS),
               .app = "add add",
               DECLINES("the buffer list `out` has *negative*")}}},
    {"copies of a long list do not fill the queue of a stream that waits for the host",
     .runs = {{.rules = SCATTERED("budget_ms: 300,"),
               .app = "n:16384 behind-gate",
               .output = "64 ",
               .messages = {"ktune: warning: *waiting for this thread*"},
               .story = "original; declined *"},
              {.rules = SCATTERED("background: true,"),
               EAGER(""),
               .app = "n:16384 behind-gate",
               .output = "64 "}}},
    {0},
};

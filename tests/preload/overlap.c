/* Recompiled winners that start while the previous kernel ends. */
#include "tests/preload/policies.h"

#define NAIVE(steps)                                                                               \
    .command = "naive images/naive.fatbin " steps, .output = "?*", .as_if_bare = true

#define OVERLAPS(match) RECOMPILE(match, "overlap")
#define TUNED "original; tuned recompile plan=*overlap; "
#define CACHED "cached recompile plan=*overlap; "
#define NOT_TUNED "original; tuned original; original"

/* A word for each of the last launches that the simulated driver ran. */
#define STARTS(count, words)                                                                       \
    .after = "test ! -e launches.txt || test \"$(tail -n " count " launches.txt | "                \
             "sed 's/.* early$/early/; s/.* .*/late/' | xargs)\" = '" words "'"

#define SHORT_KERNEL "image:plain.fatbin kernel:increment_plainly "
#define AUTOMATIC_OVERLAP RECOMPILE_WITH("'*'", "name: any,", "overlap") "automatic: true"
#define SLOWER "in the application, the winner was slower than the original"

/* Overlap then makes a launch that follows another one slower. */
#define HARMFUL "KTUNE_SIM_EARLY_LAUNCH_NS=3000 "

#define LATE_GATHERS "late=1 repeat=20 gather"
#define WINNER_RAN                                                                                 \
    .decisions = "cached recompile plan=*overlap",                                                 \
    .after_trace = "test $(grep -c '\"variant\":\"recompile\"' trace.jsonl) = 20"

const struct example overlap_examples[] = {
    {"a short kernel overlaps, and the report says how to do that in the source", .whole_gpu = true,
     .runs = {{.rules = OVERLAPS("weigh"),
               NAIVE("weigh repeat=3 weigh"),
               .story = TUNED "recompile x3",
               STARTS("4", "late early early early")},
              {NAIVE("weights=5 repeat=2 weigh"), .story = CACHED "recompile x2",
               STARTS("2", "early early")},
              {.preload = "",
               .command = "ktune report",
               .output = "*overlap: *cudaGridDependencySynchronize*Overlap saves*"}}},
    {"no load runs ahead of a previous kernel that lets it start early", .whole_gpu = true,
     .gpu_only = "simulated kernels never run at the same time",
     .runs = {{.rules = RECOMPILE("gather", "[no_alias, overlap]"),
               NAIVE("gather"),
               .story = "original; tuned recompile plan=*overlap",
               /* The original has no wait, and so shows that there is something to see. */
               .after = "test \"$(naive images/naive.fatbin " LATE_GATHERS ")\" != "
                        "\"$(naive images/naive.fatbin attribute=6 " LATE_GATHERS ")\""},
              {NAIVE(LATE_GATHERS), WINNER_RAN},
              {.rules = OVERLAPS("gather"),
               NAIVE("gather"),
               .story = "original; tuned recompile plan=overlap"},
              {NAIVE(LATE_GATHERS), WINNER_RAN}}},
    {"overlap is added to the best plan", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = RECOMPILE("add_step", "[reshape, overlap]"),
               NAIVE("add_step add_step"),
               .story = "original; tuned recompile plan=block=* overlap; recompile",
               STARTS("1", "early")}}},
    {"overlap does not win where a chain shows no gain", .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = RECOMPILE("add_step", "[reshape, overlap]"),
               .environment = HARMFUL,
               NAIVE("add_step add_step"),
               .story = "original; tuned recompile plan=block=+([0-9x]); recompile",
               .candidates = {"recompile plan=* overlap skipped*no gain"},
               STARTS("1", "late")}}},
    {"overlap is not tried on an older GPU, or unless the rule lists it",
     .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = OVERLAPS("add_step"),
               .environment = "KTUNE_SIM_CC=75",
               NAIVE("add_step add_step"),
               .story = NOT_TUNED,
               .most_candidates = 1},
              {.rules = RECOMPILE("add_step", "unroll"),
               NAIVE("add_step add_step"),
               .story = NOT_TUNED,
               .most_candidates = 1}}},
    {"a candidate in which the compiler has made a non-coherent load is out",
     .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = OVERLAPS("add_step"),
               .environment = "KTUNE_SIM_NON_COHERENT=1",
               NAIVE("add_step add_step"),
               .story = NOT_TUNED,
               .candidates = {"recompile plan=overlap skipped*non-coherent load*"}}}},
    {"a kernel that cannot be repeated keeps its winner", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = RECOMPILE("stray", "[reshape, overlap]"),
               NAIVE("stray stray"),
               .story = "original; tuned recompile plan=block=+([0-9x]); recompile"}}},
    {"a launch that is cooperative or has an event does not start early",
     .simulation_only = HOST_LOGIC,
     .runs = {{.rules = OVERLAPS("add_step"),
               NAIVE("add_step attribute=8 add_step attribute=2 add_step attribute=12 add_step "
                     "attribute=0 add_step"),
               .story = TUNED "recompile; original; tuned original; recompile x2",
               STARTS("4", "early late late early")}}},
    {"nothing starts early in a program with several streams and early starts of its own",
     .simulation_only = HOST_LOGIC,
     .runs = {{.rules = OVERLAPS("add_step"),
               NAIVE("add_step new-stream add_step attribute=6 weigh attribute=0 add_step"),
               .story = TUNED "recompile; original; recompile",
               STARTS("3", "early early late")},
              {NAIVE("attribute=6 weigh attribute=0 add_step new-stream add_step"),
               .story = "original; " CACHED "recompile x2", STARTS("3", "early early late")}}},
    {"an audit keeps a winner that overlaps", .whole_gpu = true,
     .runs = {{.rules = OVERLAPS("increment_plainly"),
               AUDITING(""),
               .app = SHORT_KERNEL "'until:found the winner right'",
               .decisions = "tuned recompile plan=overlap"}}},
    {"an audit withdraws a winner that is slower only in a chain",
     .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = OVERLAPS("increment_plainly"),
               .app = SHORT_KERNEL "rounds",
               .output = "0 ",
               .story = TUNED "recompile x3"},
              {AUDITING(HARMFUL "KTUNE_AUDIT=all"),
               .app = SHORT_KERNEL "'until:runs from now on' rounds", .output = "0 ",
               .messages = {"ktune: warning: *" SLOWER}, .decisions = CACHED "withdrawn " SLOWER,
               STARTS("1", "late")}}},
    {"a kernel that takes no longer than its launch wins where it is queued",
     .simulation_only = HOST_LOGIC,
     .runs = {{.rules = AUTOMATIC_OVERLAP,
               EAGER(""),
               .app = SHORT_KERNEL "'until:wins,*in use' rounds:200",
               .output = "0 ",
               .decisions = "tuned recompile plan=overlap",
               STARTS("1", "early")},
              {EAGER(""), .app = SHORT_KERNEL "rounds:20", .output = "0 ",
               .decisions = "cached recompile plan=overlap", STARTS("1", "early")},
              /* A program whose launches are never queued does not load that winner. */
              {.before = "rm -r cache/usage",
               EAGER(""),
               .app = SHORT_KERNEL "one-by-one:2000",
               .output = "0 ",
               STARTS("1", "late")}}},
    {0},
};

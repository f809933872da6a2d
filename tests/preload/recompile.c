/* Variants that recompile. Each run must print what it prints without ktune. */
#include "tests/preload/policies.h"

#define RECOMPILE(match, transformations)                                                          \
    "- {match: " match ", variants: [{recompile: " transformations "}]}\n"
#define NAIVE(steps)                                                                               \
    .command = "naive images/naive.fatbin " steps, .output = "?*", .as_if_bare = true

/* Fewer candidates keep the simulation's compiler short. */
#define RESHAPES(match) RECOMPILE(match, "[no_alias, reshape]")

#define TUNED "original; tuned recompile plan=*; "
#define CACHED "cached recompile plan=*; "
#define KEY_IS(key) "grep -q '\"key\":\"blocks<=[0-9]* " key "\"' cache/decisions/*/*.json"

const struct example recompile_examples[] = {
    {"a winner is right when the data changes",
     .runs = {{.rules = RECOMPILE("weigh", "all"),
               NAIVE("weigh weigh weights=3 weigh"),
               .story = TUNED "recompile x2",
               .all_right = true,
               .after = KEY_IS("block=32 pointers=0,1,2")},
              {NAIVE("weights=5 weigh"), .story = CACHED "recompile"},
              /* Which of these fail the guards depends on the winner, so no story is fixed. */
              {.environment = "KTUNE_MODE=apply KTUNE_LOG=error KTUNE_TRACE=",
               NAIVE("weights=5 weigh step=9 weigh fewer=1 weigh offset=1 weigh fewer=0 weigh")}}},
    {"a changing scalar makes no new key",
     .runs = {{.rules = RESHAPES("weigh"),
               NAIVE("weigh step=1 weigh step=2 weigh fewer=4001 weigh offset=3 weigh"),
               .story = TUNED "recompile x4"}}},
    {"pointers that come to alias get a decision of their own",
     .runs = {{.rules = RESHAPES("accumulate"),
               NAIVE("accumulate accumulate alias=1 accumulate accumulate alias=0 accumulate"),
               .story = TUNED "recompile; " TUNED "recompile x2",
               .all_right = true,
               .after = KEY_IS("block=32 pointers=0&1,2")},
              {NAIVE("alias=1 accumulate alias=0 accumulate"),
               .story = CACHED "recompile; " CACHED "recompile"}}},
    {"the groups of pointers are checked again after a free",
     .runs = {{.rules = RESHAPES("accumulate"),
               NAIVE("accumulate accumulate join accumulate accumulate"),
               .story = TUNED "recompile; " TUNED "recompile",
               .after = KEY_IS("block=32 pointers=0&1,2")}}},
    {"a folded value that changes is tuned again without it",
     .gpu_only = "constants make nothing faster in the simulation",
     .runs = {{.rules = RECOMPILE("divide", "[constants, reshape]"),
               NAIVE("divide divide step=9 divide divide step=11 divide"),
               .story =
                   "original; tuned recompile plan=constants*; recompile; " TUNED "recompile x2",
               .after = KEY_IS("block=32 pointers=0,1,2 changing=4")},
              {NAIVE("divide step=13 divide step=15 divide"),
               .story = CACHED "recompile; " CACHED "recompile x2"}}},
    {"no grouping of threads wins where one gives other results",
     .simulation_only = "on a GPU the race shows in the original too",
     .runs = {{.rules = RECOMPILE("add_previous", "[reshape, merge]"),
               NAIVE("add_previous add_previous"),
               .story = "original; tuned original; original",
               .candidates = {"recompile plan=*merge=* mismatch*",
                              "recompile plan=block=256x1 skipped*data race"}}}},
    {"a winner shares the application's variables",
     .runs = {{.rules = RESHAPES("amplify"),
               NAIVE("count_launch amplify amplify gain=5 count_launch amplify"),
               .story = "original; " TUNED "recompile; original; recompile",
               .all_right = true}}},
    {"a graph gets the original unless the rule allows graphs",
     .runs = {{.rules = RESHAPES("weigh"),
               NAIVE("weigh weigh graph=1 weigh"),
               .story = TUNED "recompile; original"},
              {.rules = "- {match: weigh, graphs: true, variants: [{recompile: reshape}]}\n",
               NAIVE("weigh graph=1 weigh"),
               .story = TUNED "recompile"}}},
    {"a kernel without PTX is declined once, with the flag that adds it",
     .runs = {{.rules = RECOMPILE("weigh", "all"),
               .command = "naive images/naive.cubin weigh weigh > /dev/null",
               .messages = {"ktune: warning: *PTX*-lineinfo*"},
               .story = "original; declined *PTX*; original"},
              {.command = "naive images/naive.cubin weigh > /dev/null",
               .messages = {"ktune: warning: *PTX*-lineinfo*"},
               .story = "declined *PTX*; original"}}},
    {"a capture is recompiled without the application",
     .runs = {{.rules = RESHAPES("weigh"),
               .environment = "KTUNE_MODE=capture",
               NAIVE("weigh"),
               .story = "original; captured *"},
              {.environment = "KTUNE_TRACE=tune.jsonl",
               .command = "ktune tune",
               .output = "weigh *: recompile plan=* wins*"},
              {NAIVE("weights=3 weigh"), .story = CACHED "recompile"}}},
    {"a new key starts from its neighbours' winners", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = RECOMPILE("add_step", "[reshape, merge]"),
               NAIVE("add_step"),
               .story = "original; tuned recompile plan=*"},
              {NAIVE("fewer=8192 add_step"), .story = "original; tuned recompile plan=*",
               .after = "plans=$(sed 's/.*\"candidates\":.{[^}]*\"plan\":\"\\([^\"]*\\).*/\\1/' "
                        "$(grep -l 'blocks<=256' cache/decisions/*/*.json)) && grep -q "
                        "\"winner.:.recompile.,.params.:{.plan.:.$plans\\\"\" "
                        "$(grep -l 'blocks<=1024' cache/decisions/*/*.json)"}}},
    {"launches that prove nothing start no tuner in a warm run",
     .runs = {{.rules = RESHAPES("add_step"),
               NAIVE("step=0 add_step add_step add_step"),
               .story = "original x3",
               .starts_tuner = true},
              {NAIVE("step=0 add_step add_step add_step"), .story = "original x3"},
              /* The fourth launch has not been tried yet. */
              {NAIVE("step=0 add_step add_step add_step step=2 add_step add_step"),
               .story = "original x4; tuned recompile plan=*; recompile"}}},
    {"other scalars make such a key worth another try",
     .runs = {{.rules = RESHAPES("add_step"),
               NAIVE("step=0 add_step"),
               .story = "original",
               .starts_tuner = true},
              {NAIVE("step=4 add_step add_step"), .story = TUNED "recompile"}}},
    {0},
};

/* Kernel nodes. The application, hosts/replays.c, checks its own results at each replay. */
#include "tests/preload/policies.h"

#define REPLAYS(steps) .command = "replays images/naive.fatbin " steps
#define BUILT "build instantiate "

/* Fewer candidates keep the simulation's compiler short. */
#define RECOMPILES RECOMPILE("accumulate", "[no_alias, reshape]")
#define ACCUMULATE(keys, variant_keys)                                                             \
    RULE("accumulate",                                                                             \
         "unsigned y[n], const unsigned x[n], const unsigned *w, int n, unsigned step",            \
         "key: 'n > 0', " keys, "{" variant_keys "block: 256, grid: 'ceil_div(n, 256)'}")
#define RESHAPES_WITH(keys) ACCUMULATE(keys, "")
#define RESHAPES RESHAPES_WITH("")
#define AUTOMATIC_WITH(transformations) RECOMPILE("'*'", transformations) "automatic: true"

#define TUNED "original; tuned recompile plan=*; "
#define CACHED "cached recompile plan=*; "
#define RESHAPED "original; tuned reshape; "
#define TUNES_RESHAPE .rules = RESHAPES, REPLAYS(BUILT "replay"), .story = RESHAPED
#define KNOWN "cached reshape; "

#define RECOMPILED_TRACED "tail -n 1 trace.jsonl | grep -q '\"recompile\".*\"replayed\":true'"
#define RECOMPILED .after = RECOMPILED_RAN, .after_trace = RECOMPILED_TRACED

#define LAST_BLOCK(threads)                                                                        \
    .after = "test ! -e launches.txt || tail -n 1 launches.txt | grep -q block=" threads "x"

#define PROFILES(settings, replays, launches, untimed)                                             \
    .command =                                                                                     \
        "ktune profile --json replays images/naive.fatbin " settings " " BUILT "replay:" replays,  \
    .output = "{\"launches\":" launches ",*\"untimed\":" untimed ",*\"kernels\"*"

/* One of the last two replays may be a timed one, which has no programmatic edges. */
#define COMPARED "'until:a graph of 8 nodes runs' replay:2"
#define EARLY_NODES(count)                                                                         \
    .after =                                                                                       \
        "test ! -e launches.txt || test $(for lines in 8 16; do tail -n $lines launches.txt | "    \
        "head -n 8 | grep -c early; done | sort -n | tail -n 1) = " count

/* A trace is to show every replay, whatever that costs. */
#define GIVES_UP .after = "test -e trace.jsonl || grep -q 'updates costs too much' log.txt"
#define MANY_UPDATES "$(yes set | head -253) step=2 set replay"

const struct example graph_examples[] = {
    {"a node that was added by hand is tuned in a replay, and the graph stays the application's",
     .runs = {{.rules = RECOMPILES,
               REPLAYS(BUILT "replay:3 inspect destroy replay"),
               .story = TUNED "recompile x3",
               .all_right = true,
               RECOMPILED},
              {REPLAYS(BUILT "destroy replay:2"), .story = CACHED "recompile x2"}}},
    {"a graph that was captured before any launch gets the winner",
     .runs = {{.rules = RESHAPES,
               REPLAYS("length=3 build:capture instantiate replay:2 inspect"),
               .story = "original x3; tuned reshape; reshape x3",
               .after_trace = "test $(grep -c '\"captured\":true' trace.jsonl) = 3"},
              {REPLAYS("build:capture inspect instantiate replay step=2 update:capture replay"),
               .story = KNOWN "reshape x2"}}},
    {"a snapshot is taken inside a child graph, between the other nodes",
     .runs = {{.rules = RESHAPES,
               REPLAYS("child=1 others=1 " BUILT "replay:2 inspect"),
               .story = RESHAPED "reshape",
               .all_right = true},
              {REPLAYS("child=1 others=1 " BUILT "replay step=3 set replay step=4 update:child "
                       "replay step=5 set replay enable:0 replay enable:1 replay"),
               .story = KNOWN "reshape x5"}}},
    {"every way to instantiate and to launch gets the winner",
     .runs = {{TUNES_RESHAPE},
              {REPLAYS("build instantiate:v1 replay instantiate:v2 replay instantiate:upload "
                       "replay ptsz=1 instantiate:upload replay:2"),
               .story = KNOWN "reshape x5"}}},
    {"every kind of update reaches the replays, and a refused one does not",
     .runs = {{TUNES_RESHAPE},
              {REPLAYS("others=1 " BUILT "replay step=1 set replay step=2 set:v1 replay step=3 "
                       "fewer=33 set:any replay fill=9 copy-to=200 amount=5 set-others replay "
                       "step=4 fill=8 update replay step=5 amount=2 update:v1 replay step=6 set "
                       "replay step=9 fail-to-update edit replay"),
               .story = KNOWN "reshape x9"},
              /* These come before there is a substitute. */
              {REPLAYS("others=1 " BUILT "step=1 set fill=9 amount=3 set-others replay"),
               .story = KNOWN "reshape"}}},
    {"a disabled node stays so through an update, and is not counted",
     .runs = {{TUNES_RESHAPE},
              {REPLAYS("length=2 others=1 " BUILT "enable:0 replay enable:1 replay enable:0 replay "
                       "step=2 update replay step=3 set replay enable:1 replay"),
               .story = KNOWN "reshape x4"}}},
    {"new parameters pass the guards again, or get the original",
     .runs = {{.rules = RECOMPILES, REPLAYS(BUILT "replay:2"), .story = TUNED "recompile"},
              {.environment = "KTUNE_MODE=apply KTUNE_LOG=error",
               REPLAYS(BUILT "replay alias=1 set replay alias=0 set replay alias=1 update replay"),
               .story = CACHED "recompile; declined *; original; recompile; original"},
              {REPLAYS(BUILT "replay alias=1 set replay:2 alias=0 set replay"),
               .story = CACHED "recompile; " TUNED "recompile x2", .all_right = true}}},
    {"replays on two streams follow each other, whichever graph runs",
     .runs = {{TUNES_RESHAPE},
              {REPLAYS("others=1 " BUILT "replay cross replay cross replay switch replay switch "
                       "replay"),
               .story = KNOWN "reshape x2; original; reshape x3"}}},
    {"graphs with allocation nodes, or for a launch from the device, are left alone",
     .runs = {{TUNES_RESHAPE},
              {.environment = "KTUNE_LOG=info",
               REPLAYS("build instantiate:device replay:2 allocation=1 " BUILT "replay:2"),
               .messages = {"*left alone: device code may launch it*",
                            "*left alone: it has allocation*", "*reshape, from the cache",
                            "*known winners are in 1 of its nodes"},
               .story = KNOWN}}},
    {"a graph with an allocation node gets the winners that are known when it is instantiated",
     .runs = {{.rules = RESHAPES,
               REPLAYS("allocation=1 " BUILT "replay"),
               .story = "",
               .after = "ktune report --json | grep -q '\"graph_launches\":true' && "
                        "ktune report | grep -q 'before a winner was known'"},
              {TUNES_RESHAPE, .after = "ktune report --json | grep -q '\"graph_launches\":true' && "
                                       "ktune report | grep -q 'before this decision'"},
              {REPLAYS("allocation=1 " BUILT "destroy replay"), .story = KNOWN, LAST_BLOCK("256")},
              {REPLAYS("allocation=1 child=1 " BUILT "inspect replay"), .story = KNOWN,
               LAST_BLOCK("256")},
              {REPLAYS("allocation=1 " BUILT "replay step=2 fewer=300 set replay"), .story = KNOWN,
               LAST_BLOCK("32")},
              {REPLAYS("allocation=1 " BUILT "replay step=2 update replay"), .story = KNOWN,
               LAST_BLOCK("32")},
              {.rules = RESHAPES_WITH("graphs: false,"),
               REPLAYS("allocation=1 " BUILT "replay"),
               .story = "",
               LAST_BLOCK("32")},
              {.rules = ACCUMULATE("load: early,", "name: loaded, source: own.cu,"),
               .before =
                   "sed -n '/define KERNEL/p; /^KERNEL accumulate/,/^}/p' sources/naive.cu >own.cu",
               REPLAYS(BUILT "replay"),
               .story = "original; tuned loaded"},
              {REPLAYS("allocation=1 " BUILT "replay"), .story = "cached loaded",
               LAST_BLOCK("256")}}},
    {"a winner's code is not loaded while a graph waits for the host", .whole_gpu = true,
     .runs = {{.rules = INCREMENT("", FROM_SOURCE),
               .app = "graph-with-poller",
               .output = "1 ",
               .story = "original x2; tuned compiled; compiled; original"},
              {.app = "graph-with-poller",
               .output = "1 ",
               .story = "cached compiled; compiled; original; compiled; original"}}},
    {"profile times only three of a graph's branches in one replay",
     .simulation_only = SHAPED_MACHINE,
     .runs = {{PROFILES("branches=1 length=3", "4", "12", "0"), .story = "original x12"},
              {PROFILES("branches=1 length=13", "5", "65", "52"), .story = "original x65"},
              {PROFILES("branches=1 length=4 child=1", "2", "8", "4"), .story = "original x8"},
              {.environment = "CUDA_DEVICE_MAX_CONNECTIONS=1",
               PROFILES("branches=1 length=2", "2", "4", "4"),
               .story = "original x4"},
              {.environment = "CUDA_DEVICE_MAX_CONNECTIONS=1",
               PROFILES("length=2", "2", "4", "0"),
               .story = "original x4"}}},
    {"graphs false leaves nodes alone", .runs = {{.rules = RESHAPES_WITH("graphs: false,"),
                                                  REPLAYS(BUILT "replay:2"),
                                                  .story = "original x2"}}},
    {"a node's function may be replaced and unloaded, and its context may end",
     .runs = {{TUNES_RESHAPE},
              {REPLAYS(BUILT "replay reload replay restart " BUILT "replay"),
               .story = KNOWN "reshape; " KNOWN "reshape; " KNOWN "reshape"},
              {REPLAYS(BUILT "replay enable:0 reload replay enable:1 replay"),
               .story = KNOWN "reshape; " KNOWN "reshape"}}},
    {"the application's graph runs when a substitute cannot be made or launched",
     .simulation_only = SHAPED_MACHINE,
     .runs = {{TUNES_RESHAPE},
              {.environment = "KTUNE_SIM_FAIL=replays/cuGraphInstantiateWithFlags:2",
               REPLAYS(BUILT "replay"),
               .story = KNOWN "original"},
              {.environment = "KTUNE_SIM_FAIL=replays/cuGraphLaunch:2",
               REPLAYS(BUILT "replay:2 step=2 set replay"),
               .story = KNOWN "reshape; original"},
              /* The application makes the first event. */
              {.environment = "KTUNE_SIM_FAIL=replays/cuEventCreate:2+",
               REPLAYS(BUILT "cross"),
               .story = KNOWN "original"},
              {.before = FORGET,
               .environment = "KTUNE_SIM_FAIL=replays/cuGraphInstantiateWithFlags:2",
               REPLAYS(BUILT "replay:2"),
               .messages = {"ktune: warning: *cannot add copies*to its graph*"},
               .story = "original; declined *; original"}}},
    {"a node's launch is saved for ktune tune",
     .runs = {{.rules = RESHAPES,
               .environment = "KTUNE_MODE=capture",
               REPLAYS("others=1 " BUILT "replay:2"),
               .story = "original; captured *; original"},
              {.environment = "KTUNE_TRACE=tune.jsonl",
               .command = "ktune tune",
               .output = "*reshape wins*"},
              {REPLAYS(BUILT "replay"), .story = KNOWN "reshape"}}},
    {"profile counts and times each replay's kernels",
     .runs = {{.command = "ktune profile --json replays images/naive.fatbin length=3 child=1 "
                          "others=1 " BUILT "replay:4 step=2 set replay enable:0 replay enable:1 "
                          "update replay",
               .output = "{\"launches\":18,*\"captured\":0,\"untimed\":0,*",
               .story = "original x18"},
              {.command =
                   "ktune profile replays images/naive.fatbin allocation=1 " BUILT "replay:2",
               .output = "*Not timed: the replays of 1 graph node that ktune leaves alone*",
               .story = ""}}},
    {"auto finds a hot node, swaps its winner in and audits it", .whole_gpu = true,
     .runs = {{.rules = AUTOMATIC_WITH("[no_alias, reshape]"),
               AUDITING("KTUNE_HOT_S=0"),
               REPLAYS("length=2 others=1 " BUILT
                       "destroy 'until:wins,*in use*found the winner right' replay:2"),
               .decisions = "interim recompile plan=*; tuned recompile plan=*",
               .starts_tuner = true,
               RECOMPILED}}},
    /* These updates cost 16 us more than is allowed at the start, and 300 replays earn 42 us. */
    {"auto follows the updates of nodes only while their kernels use time that a tuning may save",
     .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = AUTOMATIC_WITH("overlap"),
               EAGER("KTUNE_HOT_S=1000"),
               REPLAYS("length=8 fewer=16000 " BUILT "replay " MANY_UPDATES),
               GIVES_UP},
              {EAGER("KTUNE_HOT_S=1000"),
               REPLAYS("length=8 fewer=16000 " BUILT "replay:300 " MANY_UPDATES),
               .not_in_log = "left alone"},
              {EAGER("KTUNE_HOT_S=1000"),
               REPLAYS("length=60 child=1 fewer=16000 " BUILT
                       "step=2 $(yes update:child | head -10) replay"),
               GIVES_UP}}},
    {"a background winner reaches a graph, and the next run's first replay", .whole_gpu = true,
     .runs = {{.rules = RESHAPES_WITH("background: true, budget_ms: 100000,"),
               EAGER(""),
               REPLAYS(BUILT "'until:in use' replay"),
               .decisions = "tuned reshape",
               .after_trace = "tail -n 1 trace.jsonl | grep -q '\"variant\":\"reshape\"'"},
              {REPLAYS(BUILT "replay"), .story = KNOWN "reshape"}}},
    {"a node is tuned whichever way its launch was made",
     .runs = {{.rules = INCREMENT("", BLOCKS),
               .app = "as-kernel as-graph increment way:ptsz,packed increment "
                      "way:ptsz,cooperative increment increment",
               .output = "64 256 64 256 ",
               .story = COLD "cached reshape BLOCK=256; reshape; " COLD "reshape"}}},
    {"a winner's zeroing and cluster go into the graph", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = RULE("sum_storing", SUM_ARGS, "write_only: total,",
                             "{kernel: sum, block: 256, zero_before_launch: total}"),
               .app = "as-graph n:256 kernel:sum_storing sum:5 sum:5 sum-into-input sum:5",
               .output = "32640 ",
               .story = "original; tuned sum; sum; original; sum"},
              {.rules = INCREMENT("", "{block: 256, grid: 16, cluster: 16}"),
               .app = "as-graph increment limit-cluster:increment increment",
               .output = "64 256 ",
               .story = RESHAPED "reshape",
               .after = "tail -n 1 launches.txt | grep -q cluster=16"}}},
    {"auto takes a chain of short nodes up, and keeps programmatic edges only where they gain",
     .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = AUTOMATIC_WITH("overlap"),
               EAGER(""),
               REPLAYS("length=8 " BUILT COMPARED " step=3 set replay:2"),
               .decisions = "tuned recompile plan=overlap",
               .log = "*runs with its winners overlapping*",
               EARLY_NODES("7")},
              {EAGER("KTUNE_SIM_EARLY_LAUNCH_NS=2000"), REPLAYS("length=8 " BUILT COMPARED),
               .decisions = "cached recompile plan=overlap", .log = "*runs as it is*",
               EARLY_NODES("0")},
              /* The original has no wait, so it must lose its edge. */
              {EAGER("KTUNE_MODE=apply"),
               REPLAYS("length=8 " BUILT COMPARED " alias=1 set replay:2"),
               .decisions = "cached recompile plan=overlap; declined *",
               .log = "*runs with its winners overlapping*", EARLY_NODES("0")},
              /* In this program, an original may let its successor start and then wait. */
              {EAGER("KTUNE_MODE=apply"),
               REPLAYS("length=8 start-early " BUILT COMPARED " alias-first replay:2"),
               .decisions = "cached recompile plan=overlap; declined * x2",
               .log = "*runs with its winners overlapping*", EARLY_NODES("6")}}},
    {0},
};

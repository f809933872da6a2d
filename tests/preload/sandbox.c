/* Trials run under the conditions of the application's launch, or the key is declined. */
#include "tests/preload/policies.h"

#define NOT_TUNED(reason) .messages = {"ktune: warning: *not tuned: " reason "*"}

#define DISTANT(kind, reason)                                                                      \
    .app = "next-buffer:" kind " add next-buffer:" kind " add", NOT_TUNED(reason),                 \
    .story = "declined *; original x2"

#define NEWER_DRIVER "it needs a driver that is newer than CUDA 13.0"
#define CUDA_13_2 "KTUNE_SIM_DRIVER_VERSION=13020"

const struct example sandbox_examples[] = {
    {"pinned, registered and managed memory is declined",
     .runs = {{.rules = ADD("", BLOCKS), DISTANT("pinned", "`x` points into pinned host memory")},
              {DISTANT("registered", "`x` points into pinned host memory")},
              {DISTANT("managed", "`x` points into managed memory")},
              {.environment = "KTUNE_MODE=capture",
               DISTANT("pinned", "`x` points into pinned host memory"),
               .after = "test -z \"$(find cache -name '*.capture')\""},
              {.rules = PLAIN("add_struct"),
               .app = "next-buffer:pinned add:struct",
               NOT_TUNED("parameter 1 points into pinned host memory"),
               .story = "declined *; original"}}},
    {"a peer's memory and chunks on the host are declined", .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = ADD("", BLOCKS),
               .environment = "KTUNE_SIM_DEVICES=2",
               DISTANT("peer", "`x` points into another GPU's memory")},
              {DISTANT("host-chunk", "`x` points into pinned host memory")},
              {.app = "next-buffer:half-on-host add",
               NOT_TUNED("a buffer lies partly on the host"),
               .story = "original; declined *"}}},
    {"pinned memory neither settles a key nor gets its cached winner",
     .runs = {{.rules = ADD("", BLOCKS),
               .app = "next-buffer:pinned add add add",
               NOT_TUNED("*pinned"),
               .story = "declined *; original; " COLD "reshape"},
              {.app = "next-buffer:pinned add add",
               NOT_TUNED("*pinned"),
               .story = "declined *; original; cached reshape BLOCK=256; reshape"}}},
    {"a recompiled winner does not run on pinned memory",
     .runs =
         {{.rules = RECOMPILE("weigh", "[reshape]"),
           .command = "naive images/naive.fatbin weigh weigh pinned=1 weigh pinned=0 weigh",
           .output = "?*",
           NOT_TUNED("parameter 3 points into pinned"),
           .story =
               "original; tuned recompile plan=*; recompile; declined *; original; recompile"}}},
    {"launch attributes on portable sizes are replayed", .simulation_only = NEWER_DRIVER,
     .runs = {{.rules = ADD("", BLOCKS),
               .environment = CUDA_13_2,
               .app = "attribute:18=2 shared:64 add add",
               .story = COLD "reshape"},
              {.rules = ADD("", "{block: 256, grid: 16, params: {C: [16]}, cluster: C}"),
               .environment = CUDA_13_2,
               .app = "attribute:17=1 add",
               .story = "original; tuned original",
               .candidates = {"reshape C=16 launch_failed*"}}}},
    {"a launch with an unknown attribute runs the original", .simulation_only = NEWER_DRIVER,
     .runs = {{.rules = INCREMENT("", BLOCKS),
               .environment = CUDA_13_2,
               .app =
                   "attribute:40=1 increment:2 attribute:0=0 increment:2 attribute:41=1 increment",
               .output = "64 256 64 ",
               NOT_TUNED("the launch has attribute 40"),
               .story = "declined *; original x2; " COLD "reshape; original"}}},
    {"a buffer that lies across chunks is tuned", .runs = {{.rules = ADD("", BLOCKS),
                                                            .app = "next-buffer:chunks add add",
                                                            .story = COLD "reshape"}}},
    {"a winner runs although the application lowers its kernel's shared memory",
     .runs = {{.rules = INCREMENT("", "{block: 256, shared: 112 << 10}"),
               .app = "limit-shared:increment increment limit-shared:increment increment "
                      "limit-shared:increment graph",
               .output = "64 256 256 ",
               .story = "original; tuned reshape; reshape x2"},
              {.rules = ADD("", "{kernel: add_staged, shared: 64 << 10}"),
               .app = "add limit-shared:add_staged add",
               .story = "original; tuned add_staged; add_staged"}}},
    {"a winner runs although the application forbids large clusters",
     .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = INCREMENT("", "{block: 256, grid: 16, cluster: 16}"),
               .app = "increment limit-cluster:increment increment",
               .output = "64 256 ",
               .story = "original; tuned reshape; reshape"}}},
    {0},
};

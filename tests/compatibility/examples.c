/* A released version's decision, capture and trace; see README.md. */
#include "tests/preload/policies.h"

#define HERE "$ROOT/tests/compatibility"
#define RELEASE HERE "/6f382a5"

/* A checkout's modes depend on its umask, and ktune refuses a cache that anyone can write to. */
#define COPY_INPUTS "rm images && cp -r " HERE "/inputs/. ."
#define COPY_CACHE COPY_INPUTS " && cp -r " RELEASE "/cache . && chmod -R go= ."

#define MADE_ON_SIMULATION "the data is from the simulated GPU"
#define USES_WINNER(size)                                                                          \
    .app = "image:original.ptx n:" #size " increment:2 no-nvrtc", .output = "-512 ",               \
    .story = "cached prebuilt BLOCK=512; prebuilt x2"

const struct example compatibility_examples[] = {
    {"a released decision is adopted, and no tuner starts", .simulation_only = MADE_ON_SIMULATION,
     .runs = {{.before = COPY_CACHE,
               USES_WINNER(1024),
               .after = "diff -r cache " RELEASE "/cache"}}},
    {"a released winner with a variable of its own is checked again",
     .simulation_only = MADE_ON_SIMULATION,
     .runs = {{.before =
                   COPY_INPUTS " && cp -r " RELEASE "/with-variable cache && chmod -R go= . && "
                               "echo '.const .u32 table;' >> variant.ptx",
               .environment = "KTUNE_LOG=error",
               .app = "image:original.ptx increment",
               .output = "64 ",
               .story = "original; tuned prebuilt BLOCK=512"},
              {USES_WINNER(1024), .after = "[ $(ls cache/decisions/*/*.json | wc -l) = 1 ]"}}},
    {"a released decision is reported", .simulation_only = MADE_ON_SIMULATION,
     .runs = {{.before = COPY_CACHE,
               .preload = "",
               .command = "ktune report",
               .output = "policy: /mnt/ktune.yaml\nGPU: Simulated GPU*\n"
                         "increment \\[n=1024 grid=16 block=64\\]\n*"
                         "  winner: prebuilt BLOCK=512, 14* us against the original's 20[23]* us*"
                         "    reshape BLOCK=128: 202* us*"
                         "    half: its results differ: `x\\[512\\]` is 512*"}}},
    {"a released capture is tuned, and the next run uses the winner",
     .simulation_only = MADE_ON_SIMULATION,
     .runs = {{.before = COPY_CACHE,
               .environment = "KTUNE_TRACE=",
               .command = "ktune tune",
               .output = "increment \\[n=2048 grid=32 block=64\\]: prebuilt BLOCK=512 wins, *x\n"
                         "*half: mismatch: `x\\[1024\\]`*"},
              {USES_WINNER(2048)}}},
    {"a trace has every field of a released one, with its type and meaning",
     .simulation_only = MADE_ON_SIMULATION,
     .runs = {{.before = COPY_INPUTS,
               .environment = "KTUNE_TRACE=new.jsonl " MAY_LEAK,
               .command = HERE "/scenario.sh",
               .output = "64 64 -512 -512 error=1 error=1 error=1 64 ",
               .starts_tuner = true,
               .after = "compare-traces " RELEASE "/trace.jsonl new.jsonl"}}},
    {0},
};

/* Rules for the kernels in kernels/, and what tuning them comes to. */
#ifndef KTUNE_TESTS_POLICIES_H
#define KTUNE_TESTS_POLICIES_H

#include "tests/preload/harness/example.h"

/* `keys` is empty or ends with a comma. */
#define RULE(match, args, keys, variants)                                                          \
    "- {match: '" match "', args: '" args "', " keys " variants: [" variants "]}\n"

#define ADD_ARGS "float z[n], const float x[n], const float y[n], int n"
#define INCREMENT_ARGS "float x[n], int n, int seen[1]"
#define SUM_ARGS "float total[1], const float x[n], int n"
#define COLUMNS_ARGS "float sums[cols + 1], const float x[rows * cols], int rows, int cols"

#define ADD(keys, variants) RULE("add", ADD_ARGS, keys, variants)
#define INCREMENT(keys, variants) RULE("increment", INCREMENT_ARGS, "ignore: seen, " keys, variants)
#define SUM(keys, variants) RULE("sum", SUM_ARGS, keys, variants)
#define COLUMNS(keys, variants) RULE("columns", COLUMNS_ARGS, keys, variants)

/* A busy machine needs more than the default budget to compile the plans. A search that ends early
 * may have another winner, and the runs with and without the trace would then differ. */
#define RECOMPILE_WITH(match, keys, transformations)                                               \
    "- {match: " match ", budget_ms: 100000, " keys " variants: [{recompile: " transformations     \
    "}]}\n"
#define RECOMPILE(match, transformations) RECOMPILE_WITH(match, "", transformations)

/* A rule that declares nothing. */
#define PLAIN(match) "- {match: " match ", variants: [" BLOCKS "]}\n"

#define BLOCKS "{params: {BLOCK: [128, 256]}, block: BLOCK}"
#define FROM_SOURCE "{name: compiled, source: sources/variants.cu}"

/* Its code has to be loaded, and marks -64. */
#define FROM_IMAGE "{name: prebuilt, source: images/prebuilt.fatbin, kernel: increment_prebuilt}"

/* Rules for `increment`, with time enough for a tuner that gets little of a busy machine. */
#define IN_BACKGROUND(keys, variants)                                                              \
    INCREMENT("background: true, budget_ms: 100000, " keys, variants)
#define AUTOMATIC(keys, variants) INCREMENT("budget_ms: 100000, " keys, variants) "automatic: true"

/* A run that tunes in the background as soon and as fast as it can, and one that also audits. */
#define AUDITING(settings)                                                                         \
    .varies = true, .environment = "KTUNE_HOT_S=0.001 KTUNE_GPU_SHARE=100 " settings
#define EAGER(settings) AUDITING("KTUNE_AUDIT=none " settings)

/* With these two, the simulated NVRTC makes a file `held`, and then waits for a file `go`. */
#define HOLD_COMPILER                                                                              \
    "rm -f held go && mkdir -p bin && printf '#!/bin/sh\\n: > %s/held\\n"                          \
    "until [ -e %s/go ]; do sleep 0.02; done\\nexec %s \"$@\"' $PWD $PWD $(command -v g++) "       \
    "> bin/g++ && chmod +x bin/g++"
#define HELD_COMPILER "PATH=$PWD/bin:$PATH "

/* The simulation shows it without the trace too: a recompiled kernel is alone in its module. */
#define RECOMPILED_RAN                                                                             \
    "test ! -e launches.txt || tail -n 1 launches.txt | grep -q 'module_kernels=1 '"

#define FORGET "rm -rf cache"

/* A first launch under BLOCKS, without and with a decision in the cache. */
#define COLD "original; tuned reshape BLOCK=256; "
#define WARM "cached reshape BLOCK=256; reshape; "

/* Why tests are left out of a run on a GPU, which has to be short. */
#define HOST_LOGIC "no GPU would change its outcome"
#define HOLDS_COMPILER "only the simulated NVRTC can be held up"
#define RACES_ANYWAY "on a GPU the race shows in the original too"
#define SHAPED_MACHINE "it needs a machine that only the simulation can be"

/* Other people's programs do not free all their memory. */
#define MAY_LEAK "ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0"

#endif

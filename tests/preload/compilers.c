/* Sources compile as their authors expect, with a compiler that suits the GPU. */
#include "tests/preload/policies.h"

#define OWN_WINS "original; tuned own; own"
#define OWN_IS_CACHED "cached own; own"
#define MARK "\\357\\273\\277"

/* Keeps nvcc from standing in. */
#define ONLY_NVRTC "#ifndef __CUDACC_RTC__\\n#error\\n#endif\\n"

/* A toolkit whose nvcc suits any GPU, and then runs that command. */
#define FAKE_NVCC(command)                                                                         \
    "mkdir -p fake temporary && printf '#!/bin/sh\\ncase $1 in --version) echo release 12.0;; "    \
    "--list-gpu-code) seq -f sm_%%g 200;; *) " command                                             \
    ";; esac' > fake/nvcc && chmod +x fake/nvcc"
#define WITH_FAKE_NVCC "PATH=$PWD/fake:$PATH TMPDIR=$PWD/temporary"

/* The simulated NVRTC never ends on a source with SLOW defined. */
#define SLOW_COMPILER                                                                              \
    "mkdir -p slow && printf '#!/bin/sh\\ncase \"$*\" in *SLOW*) "                                 \
    "while kill -0 $PPID; do sleep 0.1; done; exit 1;; esac; exec %s \"$@\"' "                     \
    "$(command -v g++) > slow/g++ && chmod +x slow/g++"
#define WITH_SLOW_COMPILER "PATH=$PWD/slow:$PATH"
#define SLOW(keys) "{name: slow, source: sources/variants.cu, options: -DSLOW, " keys "},"
#define MANY "params: {A: &a [1, 2, 3, 4, 5, 6, 7], B: *a}"

#define WAITING(source, keys)                                                                      \
    INCREMENT("", "{name: own, source: " source ", kernel: increment_prebuilt, "                   \
                  "dependent_launch: true, " keys "}")
#define WAITING_SOURCE(options) WAITING("sources/waiting.cu", "options: '" options "'")
#define WAITING_WINS "original x2; tuned own; original; own"
#define WAITS(policy, verdict)                                                                     \
    .rules = (policy), .app = "dependent dependent", .story = WAITING_WINS, verdict
#define STARTS_EARLY .output = "*", .after = "tail -n 1 launches.txt | grep -q early"
#define STARTS_LATE .output = "*", .after = "tail -n 1 launches.txt | grep -qv early"

#define OLD_TOOLKIT_FIRST "LD_LIBRARY_PATH=$BUILD/sim/old_toolkit:$LD_LIBRARY_PATH " MAY_LEAK

const struct example compiler_examples[] = {
    {"a header that a macro names is part of the cache's key", .simulation_only = HOST_LOGIC,
     .runs =
         {{.rules = INCREMENT("", "{name: own, source: own.cu}"),
           .before = "printf '#if 0\\n#include UNKNOWN\\n#endif\\n#define TEXT(x) #x\\n"
                     "#include TEXT(mark.h)\\n#include \"sources/variants.cu\"' > own.cu && "
                     "echo '#define MARK 3' > mark.h",
           .app = "increment increment",
           .output = "64 3 ",
           .story = OWN_WINS},
          {.before = "touch other.h", .app = "increment", .output = "3 ", .story = OWN_IS_CACHED},
          {.before = "echo '#define MARK 9' > mark.h",
           .app = "increment increment",
           .output = "64 9 ",
           .story = OWN_WINS}}},
    {"a source and its headers may have byte-order marks",
     .runs = {{.rules = INCREMENT("", "{name: own, source: own.cu, options: -I far}"),
               .before = "mkdir far && printf '" MARK "#include <mark.h>\\n" ONLY_NVRTC
                         "#include \"sources/variants.cu\"' > own.cu && "
                         "printf '" MARK "#include \"three.h\"' > far/mark.h && "
                         "printf '" MARK "#define MARK 3' > far/three.h",
               .app = "increment increment",
               .output = "64 3 ",
               .story = OWN_WINS}}},
    {"nvcc compiles a source with host code", .needs = "nvcc --version",
     .runs = {{.rules = INCREMENT("", "{name: own, source: sources/whole_program.cpp, "
                                      "kernel: increment_prebuilt}"),
               .before = "mkdir temporary",
               .environment = "TMPDIR=$PWD/temporary",
               .app = "increment increment",
               .output = "64 -64 ",
               .story = OWN_WINS,
               .after = "rmdir temporary"},
              {.app = "increment", .output = "-64 ", .story = OWN_IS_CACHED}}},
    {"a mistake in a source with host headers is nvcc's to tell", .simulation_only = HOST_LOGIC,
     .needs = "nvcc --version",
     .runs = {{.rules = ADD("", "{name: host, source: host.cu}"),
               .before = "printf '#include <stdio.h>\\n#error mistake' > host.cu",
               .app = "add",
               .messages = {"ktune: warning: *host: compile_failed*mistake*"},
               .story = "original; tuned original"}}},
    {"a broken nvcc is named, and the decision is not kept", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = ADD("", "{name: host, source: host.cu}"),
               .before = "echo '#include <vector>' > host.cu && " FAKE_NVCC(
                   "echo nvcc fatal: no gcc; exit 1"),
               .environment = WITH_FAKE_NVCC,
               .app = "add add",
               .messages = {"ktune: warning: *host: compile_failed*vector*nvcc*no gcc*"},
               .story = "original; tuned original; original",
               .candidates = {"host compile_failed: *vector*nvcc*no gcc*"}},
              {.environment = WITH_FAKE_NVCC,
               .app = "add",
               .messages = {"ktune: warning: *host: compile_failed*"},
               .story = "original; tuned original"}}},
    {"an nvcc that outlasts the budget leaves nothing behind", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = ADD("budget_ms: 2000,", "{name: host, source: host.cu}," BLOCKS),
               .before = "echo '#include <vector>' > host.cu && " FAKE_NVCC(
                   "touch $TMPDIR/part; sleep 100 | cat"),
               .environment = WITH_FAKE_NVCC,
               .app = "add add",
               .story = COLD "reshape",
               .after = "rmdir temporary"}}},
    {"reshapes compete behind a variant that never compiles", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("budget_ms: 2000,", SLOW("") BLOCKS),
               .before = SLOW_COMPILER,
               .environment = WITH_SLOW_COMPILER,
               .app = "increment increment",
               .output = "64 256 ",
               .story = COLD "reshape",
               .candidates = {"slow skipped: *while it was compiling*"}}}},
    {"other code competes behind many candidates that never compile", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("budget_ms: 3000,",
                                  SLOW(MANY) "{name: own, source: images/prebuilt.ptx, kernel: "
                                             "increment_prebuilt, params: {A: *a, B: *a, C: *a}}"),
               .before = SLOW_COMPILER,
               .environment = WITH_SLOW_COMPILER,
               .app = "increment increment",
               .output = "64 -64 ",
               .decisions = "tuned own *"}}},
    {"an NVRTC that does not know the GPU is passed over", .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = INCREMENT("", "{name: own, source: own.cu}"),
               .before = "printf '" ONLY_NVRTC "#include \"sources/variants.cu\"' > own.cu",
               .environment = OLD_TOOLKIT_FIRST,
               .app = "increment increment",
               .output = "64 1 ",
               .story = OWN_WINS},
              {.environment = OLD_TOOLKIT_FIRST,
               .preload = "",
               .command = "ktune check --arch 120",
               .output = "*NVRTC 1[!1].* compiled 1 candidate, from 1 of 1 *"},
              {.environment = OLD_TOOLKIT_FIRST " KTUNE_SIM_DRIVER_VERSION=11080",
               .preload = "",
               .command = "ktune check --arch 120",
               .status = 1,
               .output = "*1 candidate\n",
               .messages = {"ktune check: no NVRTC that was found * supports sm_120;*"}}}},
    {"the tuner's own kernels load where their fatbin does not", .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = INCREMENT("", BLOCKS),
               .environment = "KTUNE_SIM_FAIL=ktune/cuModuleLoadData:1:209",
               .app = "increment increment",
               .output = "64 256 ",
               .story = COLD "reshape"},
              {.environment = "KTUNE_SIM_DRIVER_VERSION=12040",
               .app = "increment increment",
               .output = "64 256 ",
               .story = COLD "reshape"}}},
    {"the tuner's own kernels work from their PTX", .gpu_only = "the simulation compiles no PTX",
     .runs = {{.rules = INCREMENT("", BLOCKS),
               .environment = "CUDA_FORCE_PTX_JIT=1",
               .app = "increment increment",
               .output = "64 256 ",
               .story = COLD "reshape"}}},
    {"code that lacks the launched instantiation gets one line", .simulation_only = HOST_LOGIC,
     .runs =
         {{.rules = RULE("add_template", ADD_ARGS, "", "{name: own, source: own.cu}"),
           .before = "(echo 'template <class, int> __global__ void add_template() {}'; "
                     "seq -f 'template __global__ void add_template<int, %g>();' 5) > own.cu",
           .app = "kernel:_Z12add_templateILi128EEvPfPKfS2_i add",
           .messages = {"ktune: warning: *5 instantiations of `add_template`, but not the one*"},
           .story = "original; tuned original",
           .candidates = {"own compile_failed: its code has 5 * or set `kernel`"}}}},
    {"only code with PTX that shows coherent loads keeps a dependent launch",
     .simulation_only = "only the simulation lists the launches", .needs = "nvcc --version",
     .runs = {{.before = "sed s/ld.global/ld.global.nc/ images/prebuilt.ptx > own.ptx",
               WAITS(WAITING("own.ptx", ""), STARTS_LATE)},
              {.app = "dependent", .story = "original; " OWN_IS_CACHED, STARTS_LATE},
              {WAITS(WAITING_SOURCE("-DWITH_HOST_HEADER"), STARTS_EARLY)},
              {.app = "dependent", .story = "original; " OWN_IS_CACHED, STARTS_EARLY},
              {WAITS(WAITING("images/prebuilt.ptx", ""), STARTS_EARLY)},
              {WAITS(WAITING("images/prebuilt.fatbin", ""), STARTS_EARLY)},
              {WAITS(WAITING("images/prebuilt.cubin", ""), STARTS_LATE)},
              {WAITS(
                  INCREMENT("", "{name: own, kernel: increment_waiting, dependent_launch: true}"),
                  STARTS_EARLY)}}},
    {"a winner with non-coherent loads waits for its predecessor", .whole_gpu = true,
     .gpu_only = "a simulated kernel never starts before its predecessor has ended",
     .runs = {{WAITS(WAITING_SOURCE("-DNON_COHERENT"), .output = "64 1 ")},
              {WAITS(WAITING_SOURCE("-DCOHERENT"), .output = "64 2 ")}}},
    {0},
};

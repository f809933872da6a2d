/* Cubins that a program compiles itself. One process compiles and another loads the file, as when a
 * framework's own cache is warm. */
#include "tests/preload/policies.h"

#define REAL_COMPILERS .needs = "! compile 2>&1 | grep -q 'cannot open shared'"

#define RULES .rules = RECOMPILE("weigh", "reshape")
#define COMPILE(words) .environment = MAY_LEAK, .command = "compile " words
#define NAIVE_CUBIN "nvrtc k.cubin sources/naive.cu"
#define WEIGH(program) .command = program " k.cubin weigh weights=3 weigh", .output = "?*"
#define RECOMPILED                                                                                 \
    WEIGH("naive"), .as_if_bare = true, .story = "original; tuned recompile plan=*; recompile"

/* `weigh` then needs the code of both sources. */
#define SPLIT_SOURCE                                                                               \
    "(echo '__device__ unsigned same(unsigned);'; sed 's/] + step;/] + same(step);/' "             \
    "sources/naive.cu) > caller.cu && grep -q 'same(step)' caller.cu && "                          \
    "echo '__device__ unsigned same(unsigned x) { return x; }' > callee.cu"
#define WITH_SECOND_VARIABLE                                                                       \
    SPLIT_SOURCE                                                                                   \
    " && echo 'static __device__ unsigned launches; __device__ void add() { launches++; } "        \
    "__device__ unsigned same(unsigned x) { return x + launches; }' > callee.cu"
#define LINK(way) way " k.cubin caller.cu callee.cu"
#define SAME_WITHOUT_KTUNE(words)                                                                  \
    .after = "mv k.cubin under_ktune && " MAY_LEAK " compile " words " && cmp k.cubin under_ktune"

#define PTX_FILES_ARE(count) "test $(ls cache/ptx 2> /dev/null | wc -l) = " count
#define AS_CUPY "mkdir cupy_backends && cp $BUILD/tests/preload/naive cupy_backends/"
#define CLEAR_CUPY "*if CuPy cached it without ktune, delete ~/.cupy/kernel_cache*"

const struct example run_time_code_examples[] = {
    {"NVRTC's cubin is recompiled, and is the same as without ktune", REAL_COMPILERS,
     .runs = {{RULES, COMPILE(NAIVE_CUBIN), SAME_WITHOUT_KTUNE(NAIVE_CUBIN)},
              {RECOMPILED},
              {WEIGH("naive"), .story = "cached recompile plan=*; recompile x2"}}},
    {"a link of several PTX inputs is recompiled", REAL_COMPILERS,
     .runs = {{RULES, .before = SPLIT_SOURCE, COMPILE(LINK("ptx")),
               SAME_WITHOUT_KTUNE(LINK("ptx"))},
              {RECOMPILED}}},
    {"a link of LTO-IR is recompiled", REAL_COMPILERS,
     .runs = {{RULES, .before = SPLIT_SOURCE, COMPILE(LINK("lto")),
               SAME_WITHOUT_KTUNE(LINK("lto"))},
              {RECOMPILED}}},
    {"a variable that shares its name with another input's is never taken for that", REAL_COMPILERS,
     .simulation_only = HOST_LOGIC,
     .runs = {{RULES, .before = WITH_SECOND_VARIABLE, COMPILE(LINK("ptx"))},
              {.command = "naive k.cubin weigh count_launch weigh",
               .output = "?*",
               .messages = {"ktune: warning: *'launches' names several variables*"},
               .story = "original; declined *several variables*; original x2"}}},
    {"a link that holds a cubin is declined", REAL_COMPILERS, .simulation_only = HOST_LOGIC,
     .runs = {{RULES, .before = SPLIT_SOURCE, COMPILE(LINK("mixed"))},
              {WEIGH("naive"), .messages = {"ktune: warning: *neither from PTX alone*"},
               .story = "original; declined *linked at run time*; original"}}},
    {"the options of ptxas are kept, and other PTX is never taken for a cubin", REAL_COMPILERS,
     .simulation_only = HOST_LOGIC,
     .runs = {{RULES,
               COMPILE("nvrtc other.cubin -Xptxas -dlcm=cg --ptxas-options=-fmad=false "
                       "-fmad true sources/naive.cu"),
               .after = "grep -qaP '^--fmad=true -dlcm=cg -fmad=false \\x00//' cache/ptx/*"},
              {.before = MAY_LEAK " compile " NAIVE_CUBIN,
               WEIGH("naive"),
               .messages = {"ktune: warning: *without PTX*-lineinfo*"},
               .story = "original; declined *without PTX*; original"}}},
    {"a framework's cache is named once, and clearing it is enough", REAL_COMPILERS,
     .simulation_only = HOST_LOGIC,
     .runs = {{.rules = RECOMPILE("weigh", "reshape") RECOMPILE("add_step", "reshape"),
               .before = AS_CUPY " && " MAY_LEAK " compile " NAIVE_CUBIN,
               .command = "./cupy_backends/naive k.cubin weigh add_step",
               .output = "?*",
               .messages = {"ktune: warning: " CLEAR_CUPY},
               .story = "original; declined " CLEAR_CUPY "; original; declined " CLEAR_CUPY},
              {RULES, COMPILE(NAIVE_CUBIN)},
              {RECOMPILED}}},
    {"auto names a framework's cache too", REAL_COMPILERS, .simulation_only = HOST_LOGIC,
     .runs = {{.before = AS_CUPY " && " MAY_LEAK " compile " NAIVE_CUBIN,
               EAGER("KTUNE_POLICY=auto KTUNE_HOT_S=0"),
               .command = "sh -c 'until grep -qs CuPy log.txt; do ./cupy_backends/naive k.cubin "
                          "$(yes weigh | head -50) > /dev/null || exit; done'",
               .messages = {"ktune: warning: " CLEAR_CUPY},
               .decisions = "declined " CLEAR_CUPY,
               .starts_tuner = true}}},
    {"init writes a rule that recompiles", REAL_COMPILERS, .simulation_only = HOST_LOGIC,
     .runs = {{.preload = "",
               .environment = MAY_LEAK,
               .command = "ktune init sh -c 'compile " NAIVE_CUBIN
                          " && naive k.cubin weigh' > /dev/null 2>&1",
               .story = "original",
               .after = "grep -q 'recompile: all' ktune.yaml"}}},
    {"nothing is kept without a policy, or where nothing is tuned", REAL_COMPILERS,
     .simulation_only = HOST_LOGIC,
     .runs = {{COMPILE(NAIVE_CUBIN), .after = "test ! -e cache"},
              {RULES, .environment = MAY_LEAK " KTUNE_MODE=observe",
               .command = "compile " NAIVE_CUBIN, .after = "test ! -e cache"},
              {.environment = MAY_LEAK " KTUNE_MODE=apply",
               .command = "compile " NAIVE_CUBIN,
               .after = "test ! -e cache"}}},
    {"a full cache costs one warning, and damaged PTX is replaced", REAL_COMPILERS,
     .simulation_only = HOST_LOGIC,
     .runs = {{RULES, .environment = MAY_LEAK " KTUNE_MAX_CACHE=1K",
               .command = "compile " NAIVE_CUBIN,
               .messages = {"ktune: warning: *PTX cannot be kept*KTUNE_MAX_CACHE*"},
               .after = "test -s k.cubin && " PTX_FILES_ARE("0")},
              {COMPILE(NAIVE_CUBIN),
               .after = "cp cache/ptx/* whole && sed -i s/mad/mul/ cache/ptx/*"},
              {COMPILE(NAIVE_CUBIN), .messages = {"ktune: warning: *cache/ptx/*damaged"},
               .after = "cmp whole cache/ptx/*"}}},
    {"ktune clear removes PTX only by its age", REAL_COMPILERS, .simulation_only = HOST_LOGIC,
     .runs = {{RULES, COMPILE(NAIVE_CUBIN), .after = "touch -d '2 days ago' cache/ptx/*"},
              {.command = "sh -c 'ktune clear && ktune clear --older-than 3d'",
               .output = "*",
               .after = PTX_FILES_ARE("1")},
              {.command = "ktune clear --older-than 1d",
               .output = "*Forgot the PTX of 1 module*",
               .after = PTX_FILES_ARE("0")}}},
    {0},
};

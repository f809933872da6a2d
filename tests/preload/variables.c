/* A winner sees the application's module variables, whenever they change. */
#include "tests/preload/policies.h"

#define CHANGED_LATER(file)                                                                        \
    {                                                                                              \
        .rules = RULE("add_constant", ADD_ARGS, "", "{name: own, source: sources/" file "}"),      \
        .app = "kernel:add_constant add add constant-bias:3 add",                                  \
        .story = "original; tuned original; original x2", .candidates = {                          \
            "own mismatch*`constant_bias`*"                                                        \
        }                                                                                          \
    }

#define SHARES_SOURCE(name, linkage, flags)                                                        \
    {                                                                                              \
        name, .gpu_only = "the simulation cannot run what nvcc links", .needs = "command -v nvcc", \
              .runs = {                                                                            \
                  {.rules = RULE("scale", "int x[32]", "", "{name: own, source: variant.cu}"),     \
                   .before = "printf '#define VARIANT\\n#define LINKAGE " linkage "\\n"            \
                             "#include \"sources/gain.cu\"\\n' > variant.cu && "                   \
                             "nvcc -arch=native -DLINKAGE=" linkage " " flags                      \
                             " sources/gain.cu -o gain",                                           \
                   .command = "./gain",                                                            \
                   .output = "103 205 305 ",                                                       \
                   .story = "original; tuned original; original x2",                               \
                   .candidates = {"own mismatch*`gain`*"}}                                         \
              }                                                                                    \
    }

const struct example variable_examples[] = {
    {"a variant's own constant is rejected before anyone looks it up",
     .runs = {CHANGED_LATER("own_constant.cu"), CHANGED_LATER("own_unnamed.cu")}},
    {"a variable of another name may stay", .simulation_only = HOST_LOGIC,
     .runs =
         {{.rules = ADD("", "{name: own, source: own.cu}"),
           .before =
               "printf '#include \"sources/common.cuh\"\n__constant__ float table;\n' > own.cu && "
               "echo 'KERNEL add(ADD_PARAMETERS) { add_with_bias(z, x, y, n, table); }' >> own.cu",
           .app = "add add",
           .story = "original; tuned own; own"},
          {.app = "add", .story = "cached own; own"}}},
    SHARES_SOURCE("a constant changes after a graph was captured", "0", ""),
    SHARES_SOURCE("a constant in an unnamed namespace changes, in a compressed program", "1",
                  "-Xfatbin -compress-all"),
    SHARES_SOURCE("a static variable in a namespace changes, under -rdc", "2", "-rdc=true"),
    {0},
};

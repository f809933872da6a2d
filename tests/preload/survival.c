/* The application ends normally whatever goes wrong, and ktune ends with it. */
#include "tests/preload/policies.h"

#include <signal.h>

#define FLAWED(kernel) "{source: sources/flawed.cu, kernel: " kernel "}, "

#define DECLINED(settings, reason)                                                                 \
    {                                                                                              \
        .rules = INCREMENT("", BLOCKS), .environment = (settings), .app = "increment:2",           \
        .output = "64 ", .messages = {"ktune: warning: *not tuned: " reason},                      \
        .story = "original; declined " reason "; original"                                         \
    }

#define TEXTURE_DECLINED                                                                           \
    .messages = {"ktune: warning: *not tuned: parameter 5 *texture*take a pointer*"},              \
    .story = "original; declined *texture*; original"

/* The search would hang for over a minute, in one trial after another. */
#define KILLED                                                                                     \
    .rules = ADD("budget_ms: 200000, search: exhaustive,",                                         \
                 "{kernel: add_looping, params: {A: [1, 2, 3, 4, 5, 6, 7, 8], "                    \
                 "B: [1, 2, 3, 4, 5, 6, 7, 8]}, block: 32 * A, grid: B}"),                         \
    .app = "killed-after:2 add", .status = 128 + SIGKILL, .story = "original",                     \
    .starts_tuner = true

/* Buffers of numbers go straight into a snapshot. Others are first searched for pointers. */
#define OF_NUMBERS "args: 'float *x, int n, int *seen',"
#define GIVEN_UP(steps) GIVEN_UP_WITH(OF_NUMBERS, steps)
#define GIVEN_UP_WITH(keys, steps)                                                                 \
    .rules = "- {match: increment, budget_ms: 300, " keys " variants: [" BLOCKS "]}\n",            \
    .app = "give-up-behind-gate:" steps, .output = "64 ",                                          \
    .messages = {"ktune: warning: *waiting for this thread*"}, .story = "original; declined *"

const struct example survival_examples[] = {
    {"flawed variants are named, and a good one still wins", .whole_gpu = true,
     .runs = {{.rules = ADD("write_only: z, budget_ms: 100000,",
                            FLAWED("add_faulting") FLAWED("add_looping") FLAWED("add_half")
                                FLAWED("add_past_end") FLAWED("add_trapping") FROM_SOURCE
                            ", {name: broken, source: broken.cu}"),
               .before = "echo '__global__ void add() { undeclared_name; }' > broken.cu",
               .app = "watch-children add add no-child",
               .messages = {"ktune: warning: *add_faulting: fault*",
                            "ktune: warning: *add_trapping: fault*",
                            "ktune: warning: *add_looping: timeout*",
                            "ktune: warning: *broken: compile_failed*broken.cu*undeclared_name*"},
               .story = "original; tuned compiled; compiled",
               .candidates = {"add_faulting fault*", "add_trapping fault*", "add_looping timeout*",
                              "add_half mismatch*", "add_past_end mismatch*",
                              "broken compile_failed: *undeclared_name*", "compiled ok"}}}},
    {"no process outlives an application that is killed while a trial hangs", .whole_gpu = true,
     .runs = {{KILLED}}},
    {"a key's lock ends with its killed holder", .simulation_only = HOST_LOGIC,
     .runs = {{KILLED}, {KILLED}}},
    {"graphs get the winner on any stream, and beside another thread's capture",
     .runs = {{.rules = INCREMENT("", BLOCKS),
               .app = "graph way:ptsz graph beside-capture graph",
               .output = "256 256 256 256 ",
               .story = COLD "reshape x9"},
              {.app = "graph way:config,ptsz graph",
               .output = "256 256 ",
               .story = WARM "reshape x5"}}},
    {"a cached winner's code is loaded inside a capture",
     .runs = {{.rules = INCREMENT("", FROM_SOURCE),
               .app = "increment",
               .output = "64 ",
               .story = "original; tuned compiled"},
              {.app = "graph", .output = "1 ", .story = "cached compiled; compiled x3"}}},
    {"the wait for a stream that waits for the host gives up",
     .runs = {{.rules = INCREMENT("budget_ms: 300,", BLOCKS),
               .app = "behind-gate increment",
               .output = "64 64 ",
               .messages = {"ktune: warning: *waiting for this thread*"},
               .story = "original; declined *; original",
               .after = "test -z \"$(find cache -name '*.json')\""}}},
    {"a GPU that cannot hold a sandbox is declined, and that is not cached",
     .simulation_only = SHAPED_MACHINE,
     .runs = {DECLINED("KTUNE_SIM_MEMORY=1G", "*GPU memory*KTUNE_MODE=capture*"),
              DECLINED("KTUNE_SIM_MPS=1", "*MPS*KTUNE_MODE=capture*"),
              DECLINED("KTUNE_SIM_COMPUTE_MODE=3", "*exclusive-process*KTUNE_MODE=capture*"),
              DECLINED("KTUNE_SIM_FAIL=app/cuMemCreate:1:2", "*OUT_OF_MEMORY*"),
              DECLINED("KTUNE_SIM_FAIL=cuMemImportFromShareableHandle:1+", "*CUDA_ERROR_UNKNOWN*"),
              {.app = "increment", .output = "64 ", .story = COLD}}},
    {"an arena of 59 GiB without sizes is declined", .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = PLAIN("add"),
               .app = "arena:60416 add add",
               .messages = {"ktune: warning: *not tuned: *GPU memory*`sizes`*"},
               .story = "original; declined *`sizes`*; original"}}},
    /* While the texture holds zero, the variant that ignores it is right. */
    {"a texture object is declined",
     .runs = {{.rules = RULE("add_textured", ADD_ARGS, "", "{kernel: add_plainly}"),
               .app = "texture:0 texture:0",
               TEXTURE_DECLINED},
              {.rules = RULE("add_textured", ADD_ARGS ", cudaTextureObject_t bias", "", BLOCKS),
               .environment = "ROUTE=cuGetProcAddress_v2",
               .command = "unlinked-app texture:0 texture:0",
               TEXTURE_DECLINED}}},
    {"a surface object is declined",
     .runs = {{.rules = RULE("add_to_surface", ADD_ARGS, "", "{kernel: add_plainly}"),
               .app = "surface surface",
               TEXTURE_DECLINED}}},
    {"a texture that comes to matter still gives right results",
     .gpu_only = "the simulation reads no textures",
     .runs = {{.rules = RULE("add_textured", ADD_ARGS, "", "{kernel: add_plainly}"),
               .app = "texture:0 texture:3",
               TEXTURE_DECLINED}}},
    {"a declared number is not taken for a texture", .simulation_only = "on a GPU it is one",
     .runs = {{.rules = RULE("add_textured", ADD_ARGS ", size_t number", "key: n,", BLOCKS),
               .app = "texture:0 texture:0",
               .story = COLD "reshape"}}},
    {"a locale with a decimal comma changes nothing", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = ADD("tolerance: {rtol: 0.00001},", "{kernel: add_roughly}"),
               .before = "$ROOT/tests/preload/hosts/comma_locale.sh ./comma",
               .environment = "LOCPATH=$PWD KTUNE_BUDGET_S=250.5 KTUNE_LOG=info " MAY_LEAK,
               .app = "locale:comma add add locale",
               .output = "0,5 close 0,5 ",
               .messages = {"ktune: info: *add_roughly wins, +([0-9]).+([0-9]) us *"},
               .story = "original; tuned add_roughly; add_roughly"},
              {.app = "add locale",
               .output = "close 0.5 ",
               .story = "cached add_roughly; add_roughly"}}},
    {"a missing or dying ktune program is declined", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("", BLOCKS),
               .before = "mkdir lib && cp $BUILD/libktune.so lib",
               .preload = "lib/libktune.so",
               .app = "increment:2",
               .output = "64 ",
               .messages = {"ktune: warning: *need the ktune program*KTUNE_MODE=capture*"},
               .story = "original; declined *; original"},
              {.before = "mkdir bin && cp /bin/false bin/ktune",
               .preload = "lib/libktune.so",
               .app = "increment:2",
               .output = "64 ",
               .messages = {"ktune: warning: *ended without an answer*"},
               .story = "original; declined *; original"}}},
    {"a chunk is not unmapped under a snapshot",
     .runs = {{.rules = PLAIN("increment"),
               .app = "beside-unmapping",
               .output = "1 ",
               .story = "original; tuned *"},
              {.rules = "- {match: increment, " OF_NUMBERS " variants: [" BLOCKS "]}\n",
               .app = "beside-unmapping",
               .output = "1 ",
               .story = "original; tuned *"}}},
    {"the sandbox gets its addresses where they are not randomised",
     .gpu_only = "it depends on where the real driver puts its memory",
     .runs = {{.rules = INCREMENT("", BLOCKS),
               .command = "setarch -R app increment:2",
               .output = "256 ",
               .story = COLD "reshape"}}},
    {"the application forks, closes descriptors, moves and exits at once",
     .simulation_only = "a real driver needs its descriptors",
     .runs = {{.rules = INCREMENT("", FROM_SOURCE),
               .app = "increment fork close-all cd:/ n:512 increment:2 no-child exit:9",
               .status = 9,
               .output = "64 1 ",
               .story = "original; tuned compiled; original; tuned compiled; compiled"},
              {.app = "n:512 increment", .output = "1 ", .story = "cached compiled; compiled"}}},
    {"memory is unmapped under a snapshot whose stream is stuck", .runs = {{GIVEN_UP("unmap")}}},
    {"a pool's memory is freed under a snapshot whose stream is stuck",
     .runs = {{GIVEN_UP("free-async")}}},
    {"memory is given up under a search for pointers whose stream is stuck",
     .runs = {{GIVEN_UP_WITH("", "unmap")}, {GIVEN_UP_WITH("", "free-async")}}},
    {"memory that was freed under a snapshot is given back after it",
     .simulation_only = "a real pool keeps freed memory for as long as it likes",
     .runs = {{GIVEN_UP("free given-back")}, {GIVEN_UP("free-async given-back")}}},
    {0},
};

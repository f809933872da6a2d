/* Every way to the driver, and forgetting what the driver has ended. `increment` prints the block
 * that it really ran with. */
#include "tests/preload/policies.h"

#define WAY(words) "way:" words " increment "
#define BOTH_FORMS(words) WAY(words) WAY(words ",packed")
#define BOTH_STREAMS(each, words) each(words) each(words ",ptsz")
/* Eight launches, then two cooperative ones, which have a key of their own and no `extra`. */
#define ENTRY_POINTS(handle)                                                                       \
    BOTH_STREAMS(BOTH_FORMS, handle)                                                               \
    BOTH_STREAMS(BOTH_FORMS, handle ",config") BOTH_STREAMS(WAY, handle ",cooperative")
#define EVERY_WAY ENTRY_POINTS("function") ENTRY_POINTS("kernel")

#define FOUR(text) text text text text
#define TWENTY(text) FOUR(text text text text text)

#define REDIRECTED(program, route)                                                                 \
    {                                                                                              \
        .environment = (route), .command = (program), .app = EVERY_WAY, .output = TWENTY("256 "),  \
        .story = WARM "reshape x7; " WARM "reshape; " WARM "reshape x7; " WARM "reshape"           \
    }

#define FIRST_SIGHT(words)                                                                         \
    {                                                                                              \
        .rules = INCREMENT("", BLOCKS), .before = "rm -rf cache", .app = WAY(words) "increment",   \
        .output = "64 256 ", .story = COLD "reshape"                                               \
    }

/* `increment_prebuilt` has no rule, and prints its block with a minus. */
#define HANDLE_COMES_BACK(start, ending)                                                           \
    {                                                                                              \
        .app = start " image:increment.fatbin increment end:" ending " image:prebuilt.fatbin "     \
                     "kernel:increment_prebuilt increment same-handle end:" ending                 \
                     " image:increment.fatbin kernel: increment",                                  \
        .output = "256 -64 256 ", .story = WARM "original; " WARM                                  \
    }

#define THREE_ERRORS "error=[1-9]* error=[1-9]* error=[1-9]* "
#define THREE_REFUSALS "original CUDA_ERROR_* x3; "

const struct example interception_examples[] = {
    {"every way is traced without a policy",
     .runs = {{.app = EVERY_WAY, .output = TWENTY("64 "), .story = "original x20"},
              {.environment = "ROUTE=cuGetProcAddress_v2",
               .command = "unlinked-app " EVERY_WAY,
               .output = TWENTY("64 "),
               .story = "original x20"}}},
    {"every way is redirected on every route",
     .runs = {{.rules = INCREMENT("", BLOCKS),
               .environment = "ROUTE=cuGetProcAddress_v2",
               .command = "unlinked-app " WAY("kernel,config,ptsz,packed") WAY("cooperative"),
               .output = "64 64 ",
               .story = COLD COLD},
              REDIRECTED("app", ""),
              REDIRECTED("unlinked-app", ""),
              REDIRECTED("unlinked-app", "ROUTE=cuGetProcAddress"),
              REDIRECTED("unlinked-app", "ROUTE=cuGetProcAddress_v2")}},
    {"first sight works through every entry point", .simulation_only = HOST_LOGIC,
     .runs = {FIRST_SIGHT("function,packed"), FIRST_SIGHT("kernel,ptsz"),
              FIRST_SIGHT("kernel,config"), FIRST_SIGHT("function,config,ptsz"),
              FIRST_SIGHT("kernel,cooperative,ptsz")}},
    {"a handle that comes back gets no stale redirect",
     .runs = {{.rules = INCREMENT("", BLOCKS),
               .app = "image:increment.fatbin increment",
               .output = "64 ",
               .story = COLD},
              HANDLE_COMES_BACK("", "module"),
              HANDLE_COMES_BACK("way:kernel", "library"),
              HANDLE_COMES_BACK("context", "context"),
              HANDLE_COMES_BACK("", "reset"),
              HANDLE_COMES_BACK("", "release")}},
    {"each context gets its own copy of the winner",
     .runs = {{.rules = INCREMENT("", FROM_SOURCE),
               .app = "way:kernel increment increment end:reset increment:2 context increment:2 "
                      "device:0 increment",
               .output = "64 1 1 1 1 ",
               .story = "original; tuned compiled; compiled; original; cached compiled; compiled; "
                        "original; cached compiled; compiled x2"}}},
    {"a green context takes its winners with it, and may end the primary one",
     .runs = {{.rules = INCREMENT("", FROM_SOURCE),
               .app = "way:kernel green increment:2 end:green increment:2",
               .output = "1 1 ",
               .decisions = "cached compiled; tuned compiled"},
              {.app = "way:kernel increment:2 end:through-green increment:2",
               .output = "1 1 ",
               .decisions = "cached compiled x2"}}},
    {"a launch belongs to its stream's context",
     .runs = {{.rules = INCREMENT("", FROM_SOURCE),
               .app = "way:kernel device:0 from-other-context from-other-context increment",
               .output = "64 1 1 ",
               .story = "original; tuned compiled; compiled x2"}}},
    {"a second GPU is tuned and served", .simulation_only = SHAPED_MACHINE,
     .runs =
         {{.rules = INCREMENT("", FROM_SOURCE),
           .environment = "KTUNE_SIM_DEVICES=2",
           .app = "device:1 increment increment device:0 increment:2",
           .output = "64 1 1 ",
           .story = "original; tuned compiled; compiled; original; cached compiled; compiled"}}},
    {"an invalid launch gets the driver's error",
     .runs = {{.rules = INCREMENT("key: n,", "{block: 256, grid: 4}"),
               .app = "invalid",
               .output = THREE_ERRORS,
               .as_if_bare = true,
               .story = THREE_REFUSALS},
              {.app = "increment invalid increment",
               .output = "64 " THREE_ERRORS "256 ",
               .story = "original; tuned reshape; " THREE_REFUSALS "reshape"}}},
    {0},
};

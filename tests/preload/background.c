/* Tuning in the background: no thread waits for it, and nothing that the application does meanwhile
 * comes to harm. */
#include "tests/preload/policies.h"

#include <signal.h>

#define TUNED "tuned reshape BLOCK=256"
#define NO_DECISION "! ls cache/decisions/*/*.json"

/* A search that outlasts any run, so that `trials` is in the middle of it. */
#define DIGITS "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"
#define ENDLESS                                                                                    \
    IN_BACKGROUND("search: exhaustive,",                                                           \
                  "{block: 128, params: {A: &digits " DIGITS                                       \
                  ", B: *digits, C: *digits, D: *digits, E: *digits, F: *digits, G: *digits}}")

#define IN_THE_MIDDLE(steps)                                                                       \
    EAGER(""), .app = "rounds trials " steps, .starts_tuner = true, .after = NO_DECISION

/* The winner arrives while the poller runs. Loading it then would wait for ever. */
#define BESIDE_POLLER(how)                                                                         \
    .before = FORGET, EAGER(""),                                                                   \
    .app = "queue mark restart-poller:" how " await:wins queue:30 stop-poller until-mark:-64",     \
    .output = "64 ", .decisions = "tuned prebuilt"

/* The tuning outlasts what it was for. Its decision then serves what has taken that place. */
#define OUTLASTING(steps)                                                                          \
    .before = FORGET " && " HOLD_COMPILER, EAGER(HELD_COMPILER),                                   \
    .app = steps " begin rounds touch:go until-mark:1", .output = "64 64 ",                        \
    .decisions = "cached compiled; tuned compiled"

#define SHORT_OF_MEMORY(way, call)                                                                 \
    EAGER("KTUNE_SIM_FAIL=app/" call ":2"),                                                        \
        .app = "rounds trials allocate:" way " tuners:0 rounds", .output = "64 64 ",               \
        .starts_tuner = true

/* The compiler goes on only once each rank has run the original. */
#define RANKS                                                                                      \
    "sh -c 'for i in 1 2 3 4; do app rounds:20 touch:ran$i until-mark:1 & done; "                  \
    "app await-file:ran1 await-file:ran2 await-file:ran3 await-file:ran4 touch:go; wait'"

#define OLD_DRIVER "KTUNE_SIM_DRIVER_VERSION=12040"

const struct example background_examples[] = {
    {"the program goes on during a tuning, and a warm run has the winner at once",
     .simulation_only = HOLDS_COMPILER,
     .runs = {{.rules = IN_BACKGROUND("", FROM_SOURCE),
               .before = HOLD_COMPILER,
               EAGER(HELD_COMPILER),
               .app = "watch-children until-file:held rounds:20 touch:go until-mark:1 no-child",
               .output = "64 64 ",
               .decisions = "tuned compiled",
               .tuners = 1},
              {EAGER(""), .app = "queue mark", .output = "1 ", .decisions = "cached compiled"}}},
    {"a stream that waits for the host is no stall",
     .runs =
         {{.rules = IN_BACKGROUND("", FROM_IMAGE),
           EAGER(""),
           .app =
               "begin restart-poller:value,here queue:30 tuners:0 stop-poller mark until-mark:-64",
           .output = "64 ",
           .decisions = "tuned prebuilt"},
          {EAGER(""),
           .app = "begin restart-poller:value,here queue:30 stop-poller mark until-mark:-64",
           .output = "64 ", .decisions = "cached prebuilt"}}},
    {"a winner is loaded only once an endless kernel has ended", .whole_gpu = true,
     .runs = {{.rules = IN_BACKGROUND("", FROM_IMAGE), BESIDE_POLLER("here")},
              {BESIDE_POLLER("launch")},
              {BESIDE_POLLER("thread")},
              {EAGER(""), .app = "begin restart-poller:graph rounds:10 stop-poller until-mark:-64",
               .output = "64 ", .decisions = "cached prebuilt"}}},
    {"a kernel is tuned beside an endless one, and a winner without code is used there",
     .whole_gpu = true,
     .runs = {{.rules = AUTOMATIC("", BLOCKS),
               EAGER(""),
               .app = "begin restart-poller:launch until-mark:256 stop-poller",
               .decisions = TUNED}}},
    {"a loop that never synchronises gets its winner",
     .runs = {{.rules = IN_BACKGROUND("", FROM_IMAGE),
               EAGER(""),
               .app = "n:8192 queue restart-poller:value,here await:wins queue:100 release-poller "
                      "'flood-until:in use' mark",
               .output = "-64 ",
               .decisions = "tuned prebuilt"}}},
    {"another thread's graph capture survives sampling, tuning and a winner's arrival",
     .runs = {{.rules = AUTOMATIC("", FROM_IMAGE),
               EAGER(""),
               .app = "begin open-capture queue-until:wins queue:30 close-capture until-mark:-64",
               .decisions = "tuned prebuilt"}}},
    {"a driver that cannot tell of a whole context loads winners for a single stream",
     .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = IN_BACKGROUND("", FROM_IMAGE),
               EAGER(OLD_DRIVER),
               .app =
                   "queue mark restart-poller:here await:wins queue:30 stop-poller until-mark:-64",
               .output = "64 ",
               .decisions = "tuned prebuilt"},
              {EAGER(OLD_DRIVER), .app = "begin restart-poller:launch rounds:10 stop-poller",
               .output = "64 ", .decisions = "cached prebuilt"}}},
    {"a program may end in the middle of a tuning",
     .runs = {{.rules = ENDLESS, IN_THE_MIDDLE("rounds"), .output = "64 64 "},
              {IN_THE_MIDDLE("exit:3"), .output = "64 ", .status = 3},
              {IN_THE_MIDDLE("killed"), .output = "64 ", .status = 128 + SIGKILL}}},
    {"a program may end before its snapshot has been copied", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = IN_BACKGROUND("", BLOCKS),
               EAGER(""),
               .app = "begin restart-poller:value,here queue:5",
               .after = NO_DECISION}}},
    {"a context or a module may end in the middle of a tuning",
     .runs = {{.rules = ENDLESS,
               IN_THE_MIDDLE("end:module rounds end:reset begin rounds"),
               .output = "64 64 64 "}}},
    {"a tuning that outlasts its context or its module still counts",
     .simulation_only = HOLDS_COMPILER,
     .runs = {{.rules = IN_BACKGROUND("", FROM_SOURCE), OUTLASTING("until-file:held end:reset")},
              {OUTLASTING("until-file:held end:module")},
              {OUTLASTING("as-kernel until-file:held end:library")},
              {OUTLASTING("context until-file:held end:context")}}},
    /* A child abandons its parent's samples, which it cannot use. */
    {"a fork leaves the parent's tuning alone", .simulation_only = HOLDS_COMPILER,
     .runs = {{.rules = AUTOMATIC("", FROM_SOURCE),
               .before = HOLD_COMPILER,
               EAGER(HELD_COMPILER MAY_LEAK),
               .app = "until-file:held fork fork-exit touch:go until-mark:1",
               .output = "64 ",
               .decisions = "tuned compiled",
               .tuners = 1,
               .after = "grep -q '\"runs\":1,' cache/usage/*.json"}}},
    {"a killed tuner leaves the original, and the next run tunes",
     .simulation_only = HOLDS_COMPILER,
     .runs = {{.rules = IN_BACKGROUND("", FROM_SOURCE),
               .before = HOLD_COMPILER,
               EAGER(HELD_COMPILER),
               .app = "until-file:held hold-tuners kill-tuners touch:go 'until:not tuned' rounds",
               .output = "64 64 ",
               .messages = {"ktune: warning: *not tuned: the tuner ended without an answer"},
               .decisions = "declined *",
               .starts_tuner = true,
               .after = NO_DECISION},
              {EAGER(""), .app = "until-mark:1", .decisions = "tuned compiled"}}},
    {"an allocation that fails gets the tuning's memory", .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = ENDLESS, SHORT_OF_MEMORY("pitched", "cuMemAllocPitch:1")},
              {SHORT_OF_MEMORY("async", "cuMemAllocAsync:1")},
              {.rules = IN_BACKGROUND("", FROM_SOURCE),
               .before = HOLD_COMPILER,
               EAGER(HELD_COMPILER "KTUNE_SIM_FAIL=app/cuMemAllocPitch:1:2"),
               .app = "until-file:held allocate:pitched tuners:0 touch:go until-mark:1",
               .output = "64 ",
               .decisions = "tuned compiled"}}},
    {"an allocation that fails stops another rank's tuning", .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = ENDLESS,
               EAGER("KTUNE_SIM_FAIL=app/cuMemAllocPitch:1:2 " MAY_LEAK),
               .command = "sh -c 'app rounds trials touch:tuning await-file:done tuners:0 mark & "
                          "app await-file:tuning allocate:pitched; touch done; wait $!'",
               .output = "64 64 ",
               .starts_tuner = true}}},
    {"a rank that finds no memory for its context stops another's tuning",
     .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = ENDLESS,
               EAGER(MAY_LEAK),
               .command = "sh -c 'app rounds trials touch:tuning await-file:done tuners:0 mark & "
                          "app await-file:tuning; KTUNE_SIM_FAIL=app/cuDevicePrimaryCtxRetain:1:2 "
                          "app touch:done; touch done; wait $!'",
               .output = "64 64 ",
               .starts_tuner = true}}},
    {"all memory can be had in the middle of a tuning", .whole_gpu = true,
     .gpu_only = "simulated processes share none",
     .runs = {{.rules = ENDLESS,
               EAGER(""),
               .app = "begin note-free rounds trials rounds:1000 take-noted rounds",
               .output = "64 64 64 ",
               .starts_tuner = true}}},
    {"launches that prove nothing are tried again later", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = IN_BACKGROUND("", BLOCKS),
               EAGER(""),
               .app = "begin:1e30 'until:proves nothing' begin until-mark:256",
               .decisions = "declined *proves nothing*; " TUNED}}},
    {"one rank tunes, and the others adopt its winner while they run",
     .simulation_only = HOLDS_COMPILER,
     .runs = {{.rules = AUTOMATIC("", FROM_SOURCE),
               .before = HOLD_COMPILER,
               EAGER(HELD_COMPILER "KTUNE_HOT_S=0 " MAY_LEAK),
               .command = RANKS,
               .output = "64 64 64 64 ",
               .decisions = "cached compiled x3; tuned compiled",
               .tuners = 1}}},
    {"under MPS, one warning serves all kernels", .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = PLAIN("'increment*'") "automatic: true",
               EAGER("KTUNE_SIM_MPS=1"),
               .app = "until:MPS kernel:increment_moody 'until:increment_moody*MPS'",
               .messages = {"ktune: warning: no kernel can be tuned here: under MPS*ktune tune*"},
               .decisions = "declined under MPS* x2"}}},
    {0},
};

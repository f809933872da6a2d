/* The policy `auto`, and automatic rules: which kernels they take up, and when. */
#include "tests/preload/policies.h"

#define AUTO "KTUNE_POLICY=auto "
#define ALWAYS_HOT AUTO "KTUNE_HOT_S=0 "
#define PLAIN_KERNEL(name) "image:plain.fatbin kernel:" name " "
#define NAIVE PLAIN_KERNEL("increment_plainly") "many-blocks "
#define UNTIL_IN_USE " 'until:in use' "

#define RECOMPILED_TRACED "grep -q '\"variant\":\"recompile\"' trace.jsonl"
#define RECOMPILED .after = RECOMPILED_RAN, .after_trace = RECOMPILED_TRACED
#define CACHED .decisions = "cached recompile plan=*"

/* With the tuner held, only the interim winner can come into use. */
#define INTERIM_THEN_FINAL                                                                         \
    "'until:so far' hold-tuners" UNTIL_IN_USE "release-tuners 'until:wins,*in use' "

#define RACING PLAIN_KERNEL("increment_with_race") "many-blocks begin-unchecked "
#define MAY_BE_WRONG "*interim winner may be wrong*earlier launches may have been affected"
#define ORIGINAL_RAN "tail -n 1 launches.txt | grep -q ' grid=1024x1x1 block=64x1x1 '"

#define RECOMPILING(transformations)                                                               \
    RECOMPILE_WITH("'*'", "name: any,", transformations) "automatic: true"

#define TEMPLATE_RULE RULE("add_template", ADD_ARGS, "", BLOCKS)

#define TUNED "tuned reshape BLOCK=256"
#define TOLERANCE "tolerance: {rtol: 1e-4},"
#define ROUGH BLOCKS ", {name: rough, kernel: increment_roughly}"

/* Each run uses at most a fifth of what makes the kernel hot. */
#define SHORT_RUNS                                                                                 \
    "sh -c 'runs=1; until [ \"$(app increment:50)\" = \"256 \" ]; do runs=$((runs + 1)); done; "   \
    "echo $runs'"

#define HAS_DECISION "ls cache/decisions/*/*.json"

#define HOT_AFTER_50 "KTUNE_HOT_S=0.01 "
#define FAILURES_ARE(count) "grep -q '\"failures\":" count "[,}]' cache/usage/*.json"

/* The tuner has to end while its compiler is still held. */
#define ENDS_WITH_THE_PROGRAM(settings)                                                            \
    .before = HOLD_COMPILER, EAGER(settings HELD_COMPILER MAY_LEAK),                               \
    .command = "sh -c 'app until-file:held; app tuners:0; ended=$?; touch go; exit $ended'",       \
    .output = "64 ", .starts_tuner = true, .after = "! " HAS_DECISION

const struct example auto_examples[] = {
    {"an interim winner is used until the final one, which is audited", .whole_gpu = true,
     .runs = {{.rules = RECOMPILING("[reshape, merge]"),
               AUDITING("KTUNE_HOT_S=0"),
               .app = NAIVE INTERIM_THEN_FINAL "'until:wins,*found the winner right'",
               .decisions = "interim recompile plan=*; tuned recompile plan=*",
               .after_trace = RECOMPILED_TRACED}}},
    {"an interim winner is withdrawn when the rest of the search shows a data race",
     .simulation_only = RACES_ANYWAY,
     .runs = {{.rules = RECOMPILING("[reshape, merge]"),
               EAGER("KTUNE_HOT_S=0"),
               .app = RACING "'until:so far' hold-tuners" UNTIL_IN_USE
                             "release-tuners 'until:runs from now on' rounds",
               .output = "0 ",
               .messages = {"ktune: warning: *" MAY_BE_WRONG},
               .decisions = "interim recompile plan=*; tuned original; withdrawn " MAY_BE_WRONG,
               .after = ORIGINAL_RAN},
              {EAGER("KTUNE_HOT_S=0"), .app = RACING "rounds:5", .output = "0 ",
               .decisions = "cached original", .after = ORIGINAL_RAN}}},
    {"a wrong interim winner from an earlier run is withdrawn", .simulation_only = RACES_ANYWAY,
     .runs = {{.rules = RECOMPILING("[reshape, merge]"),
               EAGER("KTUNE_HOT_S=0"),
               .app =
                   RACING "'until:so far' hold-tuners" UNTIL_IN_USE "kill-tuners 'until:not tuned'",
               .decisions = "declined *; interim recompile plan=*",
               .starts_tuner = true},
              {EAGER("KTUNE_HOT_S=0"), .app = RACING "'until:original wins' rounds", .output = "0 ",
               .messages = {"ktune: warning: *" MAY_BE_WRONG},
               .decisions = "* recompile plan=*; tuned original; withdrawn " MAY_BE_WRONG,
               .after = ORIGINAL_RAN}}},
    {"a wrong interim winner is withdrawn in a rank that has taken it up",
     .simulation_only = RACES_ANYWAY,
     .runs = {{.rules = RECOMPILING("[reshape, merge]"),
               EAGER("KTUNE_HOT_S=0 " MAY_LEAK),
               .command = "sh -c 'app " RACING
                          "\"until:so far\" hold-tuners \"until:in use\" touch:interim "
                          "await-file:adopted release-tuners \"until:original wins\" & "
                          "app await-file:interim " RACING
                          "\"until:in use*in use\" touch:adopted \"until:original, from the "
                          "cache\" rounds && wait $!'",
               .output = "0 ",
               .messages = {"ktune: warning: *" MAY_BE_WRONG, "ktune: warning: *" MAY_BE_WRONG},
               .decisions =
                   "cached original; * recompile plan=* x2; tuned original; withdrawn " MAY_BE_WRONG
                   " x2"}}},
    /* Whether it has time for an interim winner depends on the machine, so no trace is judged. */
    {"auto recompiles a hot kernel, and later runs have the winner", .whole_gpu = true,
     .runs = {{EAGER(AUTO "KTUNE_TRACE="), .app = NAIVE "'until:wins,*in use'",
               .log = "*auto: increment_plainly *: recompile plan=* wins, *", .starts_tuner = true},
              {AUDITING(AUTO), .app = NAIVE UNTIL_IN_USE "rounds:5", .output = "0 ", CACHED,
               RECOMPILED},
              {AUDITING(MAY_LEAK), .preload = "", .command = "ktune run app " NAIVE UNTIL_IN_USE,
               CACHED, RECOMPILED},
              /* A preload without a policy. */
              {AUDITING(""), .app = NAIVE "rounds:20", .output = "0 ",
               .not_in_log = "increment_plainly"},
              /* The user's own rule has tuned by the end of its first launch. */
              {.rules = INCREMENT("", BLOCKS),
               EAGER("KTUNE_POLICY=ktune.yaml:auto"),
               .app = "increment:2 end:module " NAIVE UNTIL_IN_USE,
               .output = "256 ",
               .decisions = "cached recompile plan=*; " TUNED,
               RECOMPILED}}},
    {"a hot kernel is captured, and what ktune tune makes of it is applied",
     .simulation_only = HOST_LOGIC,
     .runs = {{EAGER(ALWAYS_HOT "KTUNE_MODE=apply"), .app = NAIVE "'until:does not tune'",
               .decisions = "declined *KTUNE_MODE=apply*", .after = "test ! -e cache"},
              {.rules = RECOMPILING("reshape"),
               EAGER("KTUNE_HOT_S=0 KTUNE_MODE=capture"),
               .app = NAIVE "until:captured",
               .decisions = "captured *",
               .starts_tuner = true},
              {.environment = "KTUNE_TRACE=tune.jsonl",
               .command = "ktune tune",
               .output = "any: increment_plainly *: recompile plan=* wins*"},
              {EAGER("KTUNE_HOT_S=0 KTUNE_MODE=apply"), .app = NAIVE UNTIL_IN_USE, CACHED,
               RECOMPILED}}},
    {"ktune tune traces a C++ kernel by the name that the library uses",
     .simulation_only = HOST_LOGIC,
     .runs = {{.rules = TEMPLATE_RULE,
               .environment = "KTUNE_MODE=capture",
               .app = "kernel:_Z12add_templateILi128EEvPfPKfS2_i add",
               .story = "original; captured *"},
              {.rules = TEMPLATE_RULE "automatic: true",
               .environment = "KTUNE_TRACE=tune.jsonl",
               .command = "ktune tune",
               .output = "* wins*",
               .after = "grep -qF '\"kernel\":\"void add_template<128>(' tune.jsonl"}}},
    {"a cold kernel starts no process", .simulation_only = HOST_LOGIC,
     .runs = {{.varies = true,
               .environment = AUTO,
               .app = PLAIN_KERNEL("increment_plainly") "rounds:100",
               .output = "0 ",
               .after = "grep -q '\"launches\":400,' cache/usage/*.json"}}},
    {"a hot kernel is tuned within the usual share of the GPU", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = AUTOMATIC("", BLOCKS),
               .varies = true,
               .app = "until-mark:256",
               .decisions = TUNED}}},
    {"with too few hardware queues, one warning says that nothing is sampled",
     .simulation_only = HOST_LOGIC,
     .runs = {{.rules = AUTOMATIC("", BLOCKS),
               EAGER("CUDA_DEVICE_MAX_CONNECTIONS=1"),
               .app = "rounds:100",
               .output = "64 ",
               .messages = {"ktune: warning: *CUDA_DEVICE_MAX_CONNECTIONS*"}}}},
    {"kernels that cannot be tuned are left alone without a word", .simulation_only = HOST_LOGIC,
     .runs =
         {{EAGER(ALWAYS_HOT),
           .app = "image:plain.cubin kernel:increment_plainly 'until:not tuned' rounds",
           .output = "0 ", .decisions = "declined *PTX*", .starts_tuner = true},
          {EAGER(ALWAYS_HOT), .app = "image:plain.cubin kernel:increment_plainly 'until:not tuned'",
           .decisions = "declined *PTX*"},
          {EAGER(ALWAYS_HOT), .app = PLAIN_KERNEL("increment_when_told") "'until:not tuned' rounds",
           .output = "0 ", .decisions = "declined it may wait for the host*", .starts_tuner = true},
          {EAGER(ALWAYS_HOT), .app = PLAIN_KERNEL("ncclDevKernel_Increment") "rounds:100",
           .output = "0 ", .not_in_log = "nccl"}}},
    {"a kernel that takes no longer than its launch is never tuned unless it is queued",
     .simulation_only = HOST_LOGIC,
     .runs = {{EAGER(AUTO "KTUNE_HOT_S=0.0001"),
               .app = PLAIN_KERNEL("increment_plainly") "one-by-one:800", .output = "0 ",
               .after = "grep -q 'too little time' cache/usage/*.json"},
              /* This GPU cannot overlap launches. */
              {EAGER(AUTO "KTUNE_HOT_S=0.0001 KTUNE_SIM_CC=80"),
               .app = PLAIN_KERNEL("increment_plainly") "rounds:200", .output = "0 ",
               .after = "grep -q 'too little time' cache/usage/*.json"}}},
    {"an automatic rule ignores a tolerance", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = IN_BACKGROUND(TOLERANCE, ROUGH),
               EAGER(""),
               .app = "queue await:wins",
               .decisions = "tuned rough"},
              {.rules = AUTOMATIC(TOLERANCE, ROUGH),
               EAGER(""),
               .app = "until-mark:256",
               .decisions = TUNED,
               .candidates = {"rough mismatch*"}}}},
    {"a short program that is run often is tuned in the end", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = AUTOMATIC("", BLOCKS),
               EAGER("KTUNE_HOT_S=0.051 KTUNE_TRACE= " MAY_LEAK),
               .command = SHORT_RUNS,
               .output = "@([6-9]|[1-9]+([0-9]))\n",
               .starts_tuner = true}}},
    {"after a tuning that fails, the next needs more of the kernel's time",
     .simulation_only = SHAPED_MACHINE,
     .runs =
         {{.rules = AUTOMATIC("", BLOCKS),
           EAGER(HOT_AFTER_50 "KTUNE_SIM_FAIL=ktune/cuInit:1+:100"),
           .app = "'until:not tuned'",
           .decisions = "declined *",
           .starts_tuner = true,
           .after = "! " HAS_DECISION " && " FAILURES_ARE("1")},
          /* These launches are four times what it first needed, and half of what it needs now. */
          {EAGER(HOT_AFTER_50), .app = "rounds:50", .output = "64 ", .after = FAILURES_ARE("1")},
          {EAGER(HOT_AFTER_50), .app = "until-mark:256", .decisions = TUNED,
           .after = "! " FAILURES_ARE("1")}}},
    {"the tuner finishes alone for a kernel that was hot before the run",
     .runs = {{.rules = AUTOMATIC("", FROM_SOURCE),
               EAGER("KTUNE_HOT_S=1000"),
               .app = "rounds:50",
               .output = "64 "},
              {.before = HOLD_COMPILER,
               EAGER(HELD_COMPILER "KTUNE_TRACE= " MAY_LEAK),
               .command = "sh -c 'app queue trials && touch go && until " HAS_DECISION
                          " > /dev/null 2>&1; do sleep 0.05; done'",
               .starts_tuner = true},
              {EAGER(""), .app = "until-mark:1", .decisions = "cached compiled"}}},
    {"the tuner does not finish alone in a first run, nor with KTUNE_LINGER_S=0",
     .simulation_only = HOLDS_COMPILER,
     .runs = {{.rules = AUTOMATIC("", FROM_SOURCE), ENDS_WITH_THE_PROGRAM("")},
              {ENDS_WITH_THE_PROGRAM("KTUNE_LINGER_S=0 ")}}},
    {0},
};

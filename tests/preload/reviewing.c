/* ktune report, clear and doctor, and what ktune check says of a machine without NVRTC. */
#include "tests/preload/policies.h"

#define KTUNE(arguments) .preload = "", .command = "ktune " arguments
#define COUNT_FILES(pattern, count)                                                                \
    "test $(find cache -type f -name '" pattern "' | wc -l) = " #count

#define TUNES_BLOCKS .app = "increment", .output = "64 ", .story = "original; tuned reshape *"
#define TUNES_SOURCE .app = "increment", .output = "64 ", .story = "original; tuned compiled"
#define DECLINES(pattern)                                                                          \
    .messages = {"ktune: warning: *not tuned*" pattern "*"}, .story = "original; declined *"
#define OWN_SOURCE "{name: compiled, source: variants.cu}"
#define DECISION "cache/decisions/*/*.json"

/* The condition is Python, over the report `r` and its first decision `d`. */
#define JSON_HOLDS(condition)                                                                      \
    "ktune report --json | python3 -c \"import json, sys; r = json.load(sys.stdin); "              \
    "d = r['decisions'][0]; assert " condition ", r\""

#define ONE_DECISION(heading, rest) "policy: */ktune.yaml\nGPU: *\n\n" heading " \\[*\\]\n" rest
#define LEFT_OUT "\nLeft out: 1 decision for earlier versions*"

/* No NVRTC is that old. NVIDIA's, which is loaded and turned down, does not free its memory. */
#define NO_NVRTC "KTUNE_SIM_DRIVER_VERSION=11080 " MAY_LEAK

/* Files of the user's, as close to ktune's as they can be. */
#define STRANGERS                                                                                  \
    "mkdir -p cache/decisions/0123456789abcdef cache/captures elsewhere && "                       \
    "cp " DECISION " elsewhere/0123456789abcdef.json && cd cache && "                              \
    "ln -s ../../elsewhere decisions/fedcba9876543210 && "                                         \
    "ln -s ../../../elsewhere/0123456789abcdef.json decisions/0123456789abcdef && "                \
    "for f in notes.txt code/main.c code/0123456789abcdef.bin captures/0123456789abcdef.capture "  \
    "decisions/0123456789abcdef/1123456789abcdef.json "                                            \
    "decisions/0123456789abcdef/1123456789abcdef.lock; do echo '{\"mine\":1}' > $f; done"

#define NAIVE(image, kernel) .command = "naive images/naive." image " " kernel " > /dev/null"
#define RECOMPILES RECOMPILE("weigh", "[reshape, unroll]")

#define INSTALL_APART "mkdir bin lib && cp $BUILD/ktune bin && "

const struct example reviewing_examples[] = {
    {"a report has both times, and why each loser lost",
     .runs =
         {{KTUNE("report"), .output = "No decisions in */cache. *"},
          {.rules = ADD("write_only: z,", BLOCKS ", {kernel: add_half}"),
           .app = "add",
           .story = "original; tuned reshape *"},
          {KTUNE("report"),
           .output = ONE_DECISION(
               "add", "*  winner: reshape BLOCK=256, * us against the original's * us: *x as fast\n"
                      "    reshape BLOCK=128: * us, *x the winner's time\n"
                      "    add_half: its results differ: *z*512*\n"),
           .after = JSON_HOLDS("abs(d['speedup'] - d['original_us'] / d['winner_us']) < .01 and "
                               "[(c['won'], 'reason' in c) for c in d['candidates']] == "
                               "[(True, False), (False, True), (False, True)]")}}},
    {"a report says what a recompiled winner changed, and prints its source",
     .runs = {{.rules = RECOMPILES PLAIN("add_step"),
               KTUNE("report --source"),
               .status = 1,
               .messages = {"*the cache has no decision;*"}},
              {NAIVE("fatbin", "weigh add_step"),
               .story = "original; tuned recompile *; original; tuned reshape *"},
              {KTUNE("report"),
               .output = "*  winner: recompile (*block=*), *  what the winner changed:\n"
                         "    reshape: *In the source, *  what was not allowed:\n    unroll: *",
               .after = "ktune report --html - | grep -A2 'What the winner changed' | grep "
                        "'<li>reshape' && " JSON_HOLDS(
                            "not d['changes'] and all(r['decisions'][1][name] for name in "
                            "('changes', 'obstacles'))")},
              {KTUNE("report --source"),
               .output =
                   "// rule: weigh\n// kernel: weigh\n// key: blocks<=*\n// plan: *block=*\n\n"
                   "*__global__*recompiled(*",
               .after = "ktune report --source weigh | grep '^// rule: weigh$'"},
              {KTUNE("report --source add_step"), .status = 1,
               .messages = {"*no winner of the rule 'add_step' was recompiled*"}},
              {KTUNE("report --source wiegh"), .status = 1,
               .messages = {"*no decision for a rule 'wiegh'*"}},
              {KTUNE("report weigh"), .status = 2, .messages = {"*only with --source*--help?"}},
              {KTUNE("report --source --json"), .status = 2, .messages = {"*neither*--help?"}},
              {.before = "truncate -s 99 cache/code/*",
               KTUNE("report --source"),
               .status = 1,
               .messages = {"*ignoring the cache file*", "*missing from the cache, or damaged*"}}}},
    /* Where its policy is gone, a rule of that name passes for the automatic one. */
    {"the decisions of auto go by their kernels, and make a policy that wins",
     .runs = {{.rules = RECOMPILE_WITH("'*'", "name: auto,", "[reshape, unroll]"),
               NAIVE("fatbin", "weigh"),
               .story = "original; tuned recompile *"},
              {.before = "mv ktune.yaml gone.yaml",
               KTUNE("report"),
               .output = "*\nauto: weigh \\[*",
               .after = "ktune report --source weigh | grep '^// kernel: weigh$'"},
              {KTUNE("report --policy-out ktune.yaml"),
               .after = "[ \"$(grep -v '#' ktune.yaml | xargs)\" = "
                        "'kernels: - match: weigh variants: - recompile: all' ] && ktune check"},
              {KTUNE("clear weigh"), .output = "Removed 1 decision, * 1 compiled kernel *"},
              {.command = "naive images/naive.fatbin weigh weigh",
               .as_if_bare = true,
               .output = "*",
               .decisions = "tuned recompile *",
               .all_right = true}}},
    {"a report warns of a reshape where the block's shape can matter",
     .runs =
         {{.rules = PLAIN("weigh"), NAIVE("fatbin", "weigh"), .story = "original; tuned reshape *"},
          {KTUNE("report"),
           .output = "*\n  WARNING: The winner `reshape` changes the block's shape*threadIdx*"
                     "`recompile: all`*\n  winner: reshape*\nSee the WARNING on 1 decision.\n",
           .after = "ktune report --html - | grep '<p class=warning>.*threadIdx' && " JSON_HOLDS(
               "len(d['warnings']) == 1 and not d['remarks']")}}},
    {"a report says of a reshape that was not examined, or could not be",
     .runs = {{.rules = PLAIN("add_step"),
               NAIVE("fatbin", "add_step"),
               .story = "original; tuned reshape *",
               .after = JSON_HOLDS("not d['warnings'] and not d['remarks'] and not r['remarks']")},
              {.before = "sed -i 's/,\"lessons\":{}//' " DECISION,
               KTUNE("report"),
               .output = "*  This reshape was never examined*`ktune clear`*"},
              {.before = "ktune clear",
               NAIVE("cubin", "add_step"),
               .story = "original; tuned reshape *"},
              {KTUNE("report"), .output = "*shape can matter to this kernel is unknown: *PTX*"},
              {.rules = INCREMENT("", FROM_SOURCE),
               .before = "ktune clear",
               TUNES_SOURCE,
               .after = "sed -i 's/,\"lessons\":{}//' " DECISION
                        " && " JSON_HOLDS("not d['remarks']")}}},
    {"a report lists ten losers unless all are asked for", .simulation_only = HOST_LOGIC,
     .runs = {{.rules =
                   INCREMENT("", "{params: {A: [1, 2, 3, 4, 5, 6, 7], B: [128, 256]}, block: B}"),
               TUNES_BLOCKS},
              {KTUNE("report"), .output = "*    and 3 more that were slower; --all lists them\n*",
               .after = "test $(ktune report --all | grep -c '^    reshape') = 13 && "
                        "test $(ktune report --html - | grep -c '^<circle') = 14"}}},
    {"a report tells declines and what to do", .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = INCREMENT("", BLOCKS),
               .environment = "KTUNE_SIM_MPS=1",
               .app = "increment",
               .output = "64 ",
               DECLINES("MPS")},
              {KTUNE("report"), .output = "*  declined: *MPS*\n  *the next run tries again.\n"},
              {TUNES_BLOCKS,
               .after = JSON_HOLDS("len(r['decisions']) == 1 and 'declined' not in d")},
              {.rules = INCREMENT("", "{when: n < 0, block: 128}"),
               .app = "increment",
               .output = "64 ",
               .story = "original; declined *"},
              {KTUNE("report"),
               .output = "*  declined: no variant*\n  *widen a variant's `when`*"}}},
    {"a report tells of checks on uniform inputs", .simulation_only = HOST_LOGIC,
     .runs =
         {{.rules = INCREMENT("", BLOCKS), TUNES_BLOCKS},
          {.before =
               "sed -i 's/,\"uniform_inputs\":[a-z]*//; s/}$/,\"uniform_inputs\":true}/' " DECISION,
           KTUNE("report"),
           .output = "*uniform inputs, which proves little*",
           .after = "ktune report --html - | grep 'uniform inputs'"}}},
    {"a report leaves out earlier versions of a rule", .simulation_only = HOST_LOGIC,
     .runs =
         {{.rules = INCREMENT("", OWN_SOURCE),
           .before = "cp sources/variants.cu sources/common.cuh .",
           TUNES_SOURCE},
          {.before = "echo >> common.cuh", KTUNE("report"), .output = "No decisions*" LEFT_OUT},
          {.rules = INCREMENT("", BLOCKS), TUNES_BLOCKS},
          {KTUNE("report --outdated"), .output = "*winner: reshape*(outdated)*winner: compiled*"},
          /* The earlier decision is in force again once the edits are undone. */
          {.rules = INCREMENT("", OWN_SOURCE),
           .before = "cp sources/common.cuh .",
           KTUNE("report"),
           .output = "*winner: compiled*" LEFT_OUT},
          {.before = "rm ktune.yaml", KTUNE("report"), .output = "*winner: reshape*" LEFT_OUT}}},
    {"names stay text on the page and on the terminal", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("name: '<b>a&amp;',", BLOCKS), TUNES_BLOCKS},
              {.before = "sed -i 's/\"symbol\":\"/&<script>\\\\u001b/' " DECISION,
               KTUNE("report --html page.html"),
               .after = "grep '&#60;b&#62;a&#38;amp;' page.html && grep '&#60;script' page.html && "
                        "! grep -E '<(b>a|script)|http:|https:' page.html && "
                        "ktune report | grep 'kernel: <script> increment'"}}},
    {"a report survives damage and refuses wrong usage", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("", BLOCKS), TUNES_BLOCKS},
              {.before =
                   "sed -i 's/\"candidates\":\\[/&null,7,{\"params\":3,\"us\":1e999},/' " DECISION,
               KTUNE("report --html -"),
               .output = "*BLOCK=256*</html>\n"},
              {.before = "sed -i 's/\"winner\":\"reshape/&d/' " DECISION,
               KTUNE("report"),
               .output = "*has been altered*"},
              {.before = "truncate -s 40 " DECISION, KTUNE("report"), .output = "*1 damaged file*"},
              {KTUNE("report --html missing/page"), .status = 1, .messages = {"*cannot write*"}},
              {KTUNE("report --json --html page"), .status = 2, .messages = {"*not both*--help?"}},
              {KTUNE("report --html"), .status = 2, .messages = {"*needs a FILE*--help?"}}}},

    {"clearing a rule keeps the other rules and the code that they need",
     .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("name: small, when: n < 600,", FROM_SOURCE)
                   INCREMENT("name: large,", FROM_SOURCE),
               .app = "increment n:512 increment",
               .output = "*",
               .story = "original; tuned compiled; original; tuned compiled"},
              {KTUNE("clear smal"), .status = 1, .messages = {"*nothing for a rule 'smal'*"}},
              {KTUNE("clear ''"), .status = 2, .messages = {"*is empty*--help?"}},
              {KTUNE("clear small"), .output = "Removed 1 decision, 0 notes and 0 compiled *"},
              {.app = "increment", .output = "1 ", .story = "cached compiled; compiled"},
              {KTUNE("clear large"),
               .output = "Removed 1 decision, 0 notes and 1 compiled kernel *",
               .after = COUNT_FILES("*", 0)},
              {TUNES_SOURCE}}},
    {"clearing leaves what is not ktune's", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("", FROM_SOURCE), TUNES_SOURCE},
              {.before = STRANGERS,
               KTUNE("clear --captures"),
               .output = "Removed 1 decision, 0 notes, 0 captures and 1 compiled kernel *",
               .after = COUNT_FILES("*", 6) " && test $(find cache -type l | wc -l) = 2 && "
                                            "test -s elsewhere/0123456789abcdef.json"},
              {.environment = "KTUNE_CACHE_DIR=%x HOME=$PWD",
               KTUNE("clear"),
               .status = 1,
               .messages = {"ktune clear: KTUNE_CACHE_DIR=%x: expected *"}}}},
    {"clearing takes notes and damaged files, and captures only if asked",
     .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("", BLOCKS), TUNES_BLOCKS},
              {.environment = "KTUNE_SIM_MPS=1",
               .app = "n:512 increment",
               .output = "*",
               .messages = {"*MPS*"},
               .story = "original; declined *"},
              {.before = "truncate -s 5 " DECISION " && KTUNE_MODE=capture "
                         "LD_PRELOAD=\"$(ldd $BUILD/ktune | awk '/libasan/ {print $3}') "
                         "$BUILD/libktune.so\" app n:256 increment",
               KTUNE("clear"),
               .output = "Removed 1 decision, 1 note and *\nKept 1 capture*",
               .after = COUNT_FILES("*", 1) " && " COUNT_FILES("*.capture", 1)},
              {KTUNE("clear --captures add"), .status = 1, .messages = {"*nothing for a rule*"}},
              {KTUNE("clear --captures increment"), .output = "*, 1 capture and*",
               .after = COUNT_FILES("*", 0)}}},
    {"clearing by age keeps what is younger, and the code that it needs",
     .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("", FROM_SOURCE), TUNES_SOURCE},
              {.before = "touch -d '50 hours ago' " DECISION,
               .app = "n:512 increment",
               .output = "64 ",
               .story = "original; tuned compiled"},
              {.before = "touch -d '50 hours ago' cache/code/*",
               KTUNE("clear --older-than 1w increment"),
               .output = "Removed 0 decisions, *"},
              {KTUNE("clear --older-than soon"), .status = 2, .messages = {"*not 'soon'*--help?"}},
              {KTUNE("clear --older-than 2d"),
               .output = "Removed 1 decision, 0 notes, 0 captures and 0 compiled *"},
              {.app = "n:512 increment", .output = "1 ", .story = "cached compiled; compiled"},
              {KTUNE("clear --older-than 0s"), .output = "Removed 1 decision, * 1 compiled *",
               .after = COUNT_FILES("*", 0)}}},

    {"the doctor tunes a kernel, and leaves nothing behind",
     .runs = {{.rules = INCREMENT("", BLOCKS),
               .before = "mkdir scratch",
               .environment = "TMPDIR=$PWD/scratch KTUNE_MODE=apply",
               KTUNE("doctor"),
               .output = "ok  * library: *ok  * policy: *ok  * cache: *ok  * driver: *ok  * GPU 0: "
                         "*ok  * NVRTC: *ok  * CUDA headers: *ok  * sandbox: *\n0 problems, *",
               .after = "rmdir scratch && test ! -e cache"}}},
    {"the doctor says what serves where there is no policy", .simulation_only = SHAPED_MACHINE,
     .runs = {{.environment = "KTUNE_SIM_DEVICES=0",
               KTUNE("doctor"),
               .status = 1,
               .output = "*\nok  * policy: there is none here, so `ktune run` uses `auto`*"},
              {.before = INSTALL_APART "cp $BUILD/libktune.so lib",
               .preload = "",
               .environment = "KTUNE_SIM_DEVICES=0",
               .command = "bin/ktune doctor",
               .status = 1,
               .output = "*\nwarning  policy: *lacks `auto`*`ktune init -- APP`*"}}},
    {"the doctor finds what is wrong with the machine", .simulation_only = SHAPED_MACHINE,
     .runs = {{.environment = "KTUNE_SIM_MPS=1",
               KTUNE("doctor"),
               .output = "*warning  GPU 0: *MPS*KTUNE_MODE=capture*ktune tune*skipped  sandbox*"},
              {.environment = "KTUNE_SIM_COMPUTE_MODE=3",
               KTUNE("doctor"),
               .output = "*warning  GPU 0: *exclusive*KTUNE_MODE=capture*skipped  sandbox*"},
              {.environment = "KTUNE_SIM_DEVICES=0",
               KTUNE("doctor"),
               .status = 1,
               .output = "*PROBLEM  GPU: *NO_DEVICE*"},
              {.environment = "KTUNE_SIM_DRIVER_VERSION=12020",
               KTUNE("doctor"),
               .status = 1,
               .output = "*PROBLEM  driver: it is for CUDA 12.2*"},
              {.environment = "KTUNE_SIM_FAIL=cuMemImportFromShareableHandle:1+",
               KTUNE("doctor"),
               .status = 1,
               .output = "*PROBLEM  sandbox: *import*\n1 problem, *"}}},
    {"the doctor finds what is wrong with the files", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = "- mtach: add",
               .before = INSTALL_APART "mkdir -m 777 cache",
               .preload = "",
               .environment = "KTUNE_LOG=loud",
               .command = "bin/ktune doctor",
               .status = 1,
               .output = "PROBLEM  settings: KTUNE_LOG=*PROBLEM  library: *PROBLEM  policy: *mtach*"
                         "PROBLEM  cache: anyone*skipped  sandbox*\n4 problems, *"},
              {.environment = "KTUNE_CACHE_DIR=ktune.yaml/cache KTUNE_SIM_DEVICES=0",
               KTUNE("doctor"),
               .status = 1,
               .output = "*PROBLEM  cache: cannot write to *"},
              {KTUNE("doctor --timeout 0"), .status = 2, .messages = {"*from 1 to*--help?"}}}},
    {"the doctor gives up on a sandbox that never answers", .simulation_only = HOST_LOGIC,
     .runs = {{.before = INSTALL_APART "cp $BUILD/libktune.so lib && "
                                       "printf '#!/bin/sh\\nexec cat <&3\\n' > lib/ktune && "
                                       "chmod +x lib/ktune",
               .preload = "",
               .command = "bin/ktune doctor --timeout 4",
               .status = 1,
               .output = "*PROBLEM  sandbox: there was no answer within 4 s*"}}},
    {"check says so when there is no NVRTC", .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = INCREMENT("", FROM_SOURCE),
               .environment = NO_NVRTC,
               KTUNE("check"),
               .output = "*\nNothing was compiled: no NVRTC *"},
              {.rules = RECOMPILES,
               .environment = NO_NVRTC,
               KTUNE("check"),
               .output = "*\nRecompiling will not work: no NVRTC *"}}},
    /* The simulated NVRTC does not work without g++. */
    {"the doctor counts recompiling as a need for NVRTC", .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = PLAIN("weigh"),
               .environment = "PATH=$BUILD",
               KTUNE("doctor"),
               .output = "*warning  NVRTC: *"},
              {.rules = RECOMPILES,
               .environment = "PATH=$BUILD",
               KTUNE("doctor"),
               .status = 1,
               .output = "*PROBLEM  NVRTC: *the policy has variants that need it*"}}},
    {0},
};

/* Messages name the true cause, and text stays text. */
#include "tests/preload/policies.h"

#define KTUNE(words) .preload = "", .environment = MAY_LEAK, .command = "ktune " words

/* The script is written to a file, so that it can have quotes of any kind. */
#define SCRIPT(text)                                                                               \
    .before = "cat > script <<'END'\n" text "\nEND", .preload = "",                                \
    .environment = MAY_LEAK " SHELL=/bin/sh"

/* The files must be UTF-8, with no control character but line ends. */
#define ARE_TEXT(files)                                                                            \
    "python3 -c \"import re, sys; [sys.exit(f) for f in sys.argv[1:] if re.search("                \
    "'[\\\\0-\\\\t\\\\v-\\\\x1f\\\\x7f-\\\\x9f]', open(f, encoding='utf-8', "                      \
    "newline='').read())]\" " files

/* The simulated driver loads a twin as it is, so a kernel can be given any name there. */
#define ODD_NAME "a\\377\\033[1m\\233p"
#define ODD_APP "naive odd.so \"$(printf '" ODD_NAME "')\""
#define MAKE_ODD_IMAGE                                                                             \
    "LC_ALL=C sed \"s/add_step/$(printf '" ODD_NAME "')/g\" "                                      \
    "$BUILD/sim/twins/tests/preload/kernels/naive.so > odd.so\n"

#define MOUNT_SMALL(size) "mkdir -p small && mount -t tmpfs -o size=" size " none small"
#define IN_SMALL_FOLDER(size, line)                                                                \
    SCRIPT(MOUNT_SMALL(size) " && export TMPDIR=$PWD/small\n" line),                               \
        .command = "unshare -rm sh script"
#define FILL "cat /dev/zero > small/filler 2> /dev/null; "
#define NO_ROOM "cannot write in */small/ktune-*: No space left on device; set TMPDIR *"

const struct example message_examples[] = {
    {"a policy with a power in a guard is refused", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("when: n < 2^10,", BLOCKS),
               .app = "increment:2",
               .output = "64 ",
               .messages = {"ktune: error: *not a power; write (1 << 10)*running untuned"},
               .story = "original x2"}}},
    {"a member of an unknown type asks for the struct's members", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = RULE("add_struct", "operands in", "key: in.count,", BLOCKS),
               KTUNE("check"),
               .status = 1,
               .messages = {"*'in' has an unknown type; declare the struct's members*"}}}},
    /* These steps have the bits of 0.5, 0.85 and 2. */
    {"a floating-point argument in a key is a number, and gets no advice on buckets",
     .simulation_only = HOST_LOGIC,
     .runs =
         {{.rules = RULE("add_step", "int *y, int *x, int *w, int n, float dt",
                         "key: dt, max_keys: 2,", "{block: 256, grid: 'ceil_div(n, 256)'}"),
           .command = "naive images/naive.fatbin step=1056964608 add_step add_step add_step "
                      "step=1062836634 add_step step=1073741824 add_step add_step",
           .output = "*",
           .messages = {"ktune: warning: add_step \\[dt=2 *`dt` keeps changing*; leave it out of "
                        "`key` unless a variant relies on its value"},
           .story = "original; tuned reshape; reshape x2; original; tuned reshape; declined *; "
                    "original x2",
           .after = "ktune report | grep -c -e '.dt=0.5 ' -e '.dt=0.85 ' | grep -x 2"}}},
    {"where init finds no rule, report leads on to run", .simulation_only = HOST_LOGIC,
     .runs = {{KTUNE("init naive images/naive.cubin weigh"), .status = 1, .output = "*",
               .messages = {"ktune init: no kernel can get a rule*"}, .story = "original"},
              {KTUNE("report"), .output = "No decisions in *. `ktune run -- APP` makes them.\n"},
              {SCRIPT("ktune run naive images/naive.cubin weigh"),
               .command = "script -qec 'sh script' /dev/null",
               .output =
                   "*ktune: @(nothing was tuned: no kernel's time is known|the kernels took)*",
               .story = "original"}}},
    {"kernels under one wildcard rule are told apart, with the winners first",
     .simulation_only = HOST_LOGIC,
     .runs = {{.rules = "- {match: '*', variants: [{block: 256}]}",
               SCRIPT("ktune run app kernel:_Z12add_templateILi128EEvPfPKfS2_i add "
                      "kernel:_Z12add_templateILi256EEvPfPKfS2_i add"),
               .command = "script -qec 'sh script' /dev/null",
               .output = "*not tuned\r\nktune:   add_template<256>: reshape, *"
                         "ktune:   add_template<128>: *",
               .decisions = "tuned * x2",
               .after = "ktune report --html - | grep '<br>add_template&#60;128&#62;<td>'"}}},
    {"profile and run name a full temporary folder", .simulation_only = HOST_LOGIC,
     .unsanitized_only = true, .needs = "unshare -rm sh -c '" MOUNT_SMALL("4k") "'",
     .runs = {{IN_SMALL_FOLDER("4k", FILL "ktune profile app add"), .status = 1,
               .messages = {"ktune profile: no launch could be recorded: " NO_ROOM},
               .story = "original"},
              {IN_SMALL_FOLDER("64k", "ktune init app add"), .status = 1,
               .messages = {"ktune init: no launch could be recorded: " NO_ROOM},
               .story = "original"},
              {IN_SMALL_FOLDER("1m", "ktune profile sh -c 'app add; " FILL "app sum'"),
               .output = "*from 1 launch in*",
               .messages = {"ktune profile: the profile is partial: " NO_ROOM},
               .story = "original x2"},
              {IN_SMALL_FOLDER("4k", FILL "script -qec 'ktune run app add' /dev/null"),
               .output = "ktune: the summary may lack decisions: " NO_ROOM, .story = "original"}}},
    {"profile names a limit on the size of files", .simulation_only = HOST_LOGIC,
     .runs = {{KTUNE("profile sh -c 'ulimit -f 8; app add'"), .status = 1,
               .messages = {"ktune profile: no launch could be recorded: *File too large"},
               .story = "original"}}},
    {"the doctor warns of a library that LD_PRELOAD cannot name", .simulation_only = HOST_LOGIC,
     .runs = {{SCRIPT("for folder in '$LIB' 'a b' 'a:b'; do\n"
                      "mkdir \"$folder\" && cp $BUILD/ktune $BUILD/libktune.so \"$folder\"\n"
                      "KTUNE_SIM_DEVICES=0 \"./$folder/ktune\" doctor | grep ' library: '; done"),
               .command = "sh script",
               .output = "warning  library: *cannot name */$LIB/libktune.so*`ktune run`\n"
                         "warning  library: */a b/*\nwarning  library: */a:b/*"}}},
    {"a terminal escape in a compiler's message is not printed",
     .runs =
         {{.rules = INCREMENT("", "{source: odd.cu}"),
           SCRIPT(
               "printf '#error red\\033[31m\\233\\302\\233\\n' > odd.cu\n"
               "ktune check > check 2>&1\n"
               "ktune run --mode capture app increment > /dev/null\n"
               "ktune tune --trace tune.jsonl > tune 2>&1\n"
               "ktune report --all > text; ktune report --json > json; ktune report --html page"),
           .command = "sh script",
           .story = "original; captured *",
           .after = "for f in check tune tune.jsonl text json page; do grep -q 'error.* red' $f || "
                    "exit; "
                    "done; " ARE_TEXT("check tune tune.jsonl text json page")}}},
    {"a kernel whose name is not text is tuned, cached and shown as text",
     .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = "- {match: 'a*p', variants: [{block: 256, grid: threads.x / 256}]}",
               SCRIPT(MAKE_ODD_IMAGE
                      "ktune run --log debug " ODD_APP " > log 2>&1\n"
                      "ktune report > text; ktune report --json > json; ktune report --html page"),
               .command = "sh script",
               .story = "original; tuned reshape",
               .after = "grep -F 'a? [1m?p' text && " ARE_TEXT(
                   "log text json page cache/decisions/*/*"),
               .after_trace = ARE_TEXT("trace.jsonl")},
              {SCRIPT("ktune run " ODD_APP " > /dev/null\n"
                      "ktune profile --all -o list -t timeline " ODD_APP " > /dev/null\n"
                      "ktune profile --json " ODD_APP " > json\n"
                      "! ktune init -o - " ODD_APP " > init 2>&1"),
               .command = "sh script", .story = "cached reshape; reshape; original x3",
               .after = ARE_TEXT("list timeline json init")}}},
    {"words from the command line and the environment stay text", .simulation_only = HOST_LOGIC,
     .runs = {{SCRIPT("odd=$(printf 'x\\033[2J\\377')\n"
                      "for words in '' run check tune clear 'report --source' 'run --mode'; do\n"
                      "ktune $words \"$odd\"; done > said 2>&1\n"
                      "KTUNE_SIM_DEVICES=0 KTUNE_LOG=$odd ktune doctor >> said\n"
                      "KTUNE_LOG_FILE=$odd/log ktune run --log debug app add 2>> said"),
               .command = "sh script", .story = "original",
               .after = "test $(grep -c 'x.*.2J?' said) = 9 && " ARE_TEXT("said")}}},
    {0},
};

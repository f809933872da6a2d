/* ktune run, profile and init, which preload the library themselves. */
#include "tests/preload/policies.h"

#include <signal.h>

#define KTUNE(words) .preload = "", .environment = MAY_LEAK, .command = "ktune " words
#define SHELL(line) .preload = "", .environment = MAY_LEAK, .command = "sh -c '" line "'"

/* Both streams come out as standard output, with a carriage return before each line feed. */
#define ON_TERMINAL(line)                                                                          \
    .preload = "", .environment = MAY_LEAK " SHELL=/bin/sh",                                       \
    .command = "script -qec 'exec " line "' /dev/null"

#define MISTAKE(words, message)                                                                    \
    {                                                                                              \
        KTUNE(words), .status = 2, .messages = { message }                                         \
    }
#define ROW(launches, kernel) "*% * " #launches " *s  " kernel "\n*"
#define PRINT_POLICIES "sh -c 'echo $KTUNE_POLICY,$KTUNE_FALLBACK_POLICY'"
#define NAIVE "naive images/naive.fatbin "

/* No NVRTC is as old as the driver that the command sees. */
#define INIT_WITHOUT_NVRTC                                                                         \
    "env KTUNE_SIM_DRIVER_VERSION=11080 ktune init env -u KTUNE_SIM_DRIVER_VERSION "
#define PROVED "app kernel:add_plainly add"
#define MATMUL "$BUILD/kernels/matmul$SIM --small"

const struct example launcher_examples[] = {
    {"help, version and wrong usage", .simulation_only = HOST_LOGIC,
     .runs = {{KTUNE("--help"),
               .output = "usage: ktune run -- ./app\n*  init *--budget-s*KTUNE_BUDGET_S*"},
              {KTUNE("help profile"), .output = "usage: ktune profile *--timeline*--cache-dir*"},
              {KTUNE("init --version"), .output = "ktune [0-9]*"},
              MISTAKE("profle", "*did you mean 'profile'?"),
              MISTAKE("run", "ktune run: no program is given*"),
              MISTAKE("run --polic x app", "*unknown option '--polic'*"),
              MISTAKE("run --mode=tuen app", "*--mode=tuen: expected tune*"),
              MISTAKE("init -o -- app", "*--output needs a FILE*"),
              MISTAKE("profile --json=1 app", "*--json takes no value*")}},
    {"run tunes, and its paths hold in another directory",
     .runs = {{.rules = ADD("", BLOCKS), KTUNE("run -- app add add"), .story = COLD "reshape"},
              {.before = "mkdir deep && ln -s ../images deep",
               KTUNE("run sh -c 'cd deep && app add'"),
               .story = "cached *; reshape"}}},
    {"flags set the variables, and LD_PRELOAD is kept", .simulation_only = HOST_LOGIC,
     .runs = {{KTUNE("--log=info run --deterministic --max-memory 8G --policy softmax sh -c "
                     "'echo $KTUNE_LOG $KTUNE_DETERMINISTIC $KTUNE_MAX_MEMORY $KTUNE_POLICY'"),
               .output = "info 1 8G softmax\n"},
              {.preload = "libm.so.6 $BUILD/libktune.so",
               .environment = MAY_LEAK,
               .command = "ktune run printenv LD_PRELOAD",
               .output = "?(*[at]san*:)libm.so.6:/+([!:])/libktune.so\n"}}},
    {"run finds the library in ../lib, under a name that LD_PRELOAD would split",
     .simulation_only = HOST_LOGIC,
     .runs = {{.rules = ADD("", BLOCKS),
               .before = "mkdir -p 'a b:c/bin' 'a b:c/lib' && cp $BUILD/ktune 'a b:c/bin'",
               SHELL("\"./a b:c/bin/ktune\" run app add"),
               .status = 1,
               .messages = {"ktune run: cannot find libktune.so; put it in *"}},
              {.before = "cp $BUILD/libktune.so 'a b:c/lib'",
               SHELL("TMPDIR=$PWD \"./a b:c/bin/ktune\" run app add add"),
               .story = COLD "reshape"}}},
    {"run alone falls back on auto, and only where there is no policy",
     .simulation_only = HOST_LOGIC,
     .runs = {{KTUNE("run " PRINT_POLICIES), .output = ",/*/kernels/auto/ktune.yaml\n"},
              {KTUNE("run ktune run " PRINT_POLICIES), .output = ",/*/kernels/auto/ktune.yaml\n"},
              {KTUNE("run ktune profile " PRINT_POLICIES), .status = 1, .output = ",\n",
               .messages = {"*no kernel launch was seen*"}},
              {KTUNE("init " PRINT_POLICIES), .status = 1, .output = ",\n",
               .messages = {"*no kernel launch was seen*"}},
              {ON_TERMINAL("ktune run unlinked-app n:1"),
               .output = "ktune: nothing was tuned: no kernel's time is known*_exit\r\n"},
              {.rules = ADD("", BLOCKS),
               KTUNE("run " PRINT_POLICIES),
               .output = "/*/ktune.yaml,\n"},
              {.before = "mkdir deep && ln -s ../images deep && mv ktune.yaml deep",
               KTUNE("run sh -c 'cd deep && app add add'"),
               .story = COLD "reshape"}}},
    {"run says so where auto is not installed, and names it where a list cannot hold its path",
     .simulation_only = HOST_LOGIC,
     .runs = {{.before = "mkdir -p a:b/bin && cp $BUILD/ktune $BUILD/libktune.so a:b/bin",
               SHELL("TMPDIR=$PWD ./a:b/bin/ktune run app add exit:7"),
               .status = 7,
               .messages = {"ktune run: the installation in * lacks the policy `auto`*untuned*"},
               .story = "original"},
              {.before = "mkdir a:b/share && cp -r $ROOT/kernels a:b/share/ktune",
               SHELL("TMPDIR=$PWD ./a:b/bin/ktune run printenv KTUNE_FALLBACK_POLICY"),
               .output = "auto\n"}}},
    {"run ends as the application does", .simulation_only = HOST_LOGIC,
     .runs = {{KTUNE("run app exit:7"), .status = 7},
              {KTUNE("run sh -c 'kill $$'"), .status = 128 + SIGTERM},
              {KTUNE("run no-such-app"), .status = 127, .messages = {"*cannot run no-such-app*"}},
              {KTUNE("run ./sources"), .status = 126, .messages = {"*cannot run ./sources*"}},
              {ON_TERMINAL("ktune run app exit:7"), .status = 7,
               .output = "ktune: nothing was tuned: the program did not use the CUDA driver\r\n"},
              {ON_TERMINAL("ktune run no-such-app"), .status = 127, .output = "*directory\r\n"},
              {ON_TERMINAL("ktune run -q app exit:7"), .status = 7},
              {.rules = "# none",
               ON_TERMINAL("ktune run app exit:7"),
               .status = 7,
               .output = "*the policy has no rule; `ktune init --force`*"}}},
    {"a signal to the command reaches the application", .simulation_only = HOST_LOGIC,
     .runs = {{.before = "echo 'trap \"exit 9\" TERM; touch up; while :; do :; done' > waiter",
               SHELL("ktune profile sh waiter & until [ -e up ]; do sleep 0.1; done; "
                     "kill $!; wait $!"),
               .status = 9,
               .messages = {"*no kernel launch was seen*"}},
              {KTUNE("profile sh -c 'app add; kill -USR1 $$'"), .status = 128 + SIGUSR1,
               .output = ROW(1, "add"), .messages = {"*may be partial"}, .story = "original"}}},
    {"a terminal gets progress and a summary", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = ADD("", "{kernel: add_looping, params: {A: [1, 2]}}, " BLOCKS),
               ON_TERMINAL("ktune run app add add"),
               .output = "*ktune: tuning add, * s so far*ktune: 1 key tuned in *"
                         "add: reshape BLOCK=256, *x (* to *)\r\n",
               .story = COLD "reshape"},
              {ON_TERMINAL("ktune run app add"),
               .output = "ktune: 0 keys tuned, 1 from the cache, 0 not tuned*BLOCK=256*",
               .story = "cached *; reshape"}}},
    {"profile sums child processes, and names the rule or what is amiss",
     .runs = {{.rules = ADD("when: n == 1024,", BLOCKS) RULE("count", "int n", "", BLOCKS)
                   RULE("sum", SUM_ARGS, "code: \"0123456789abcdef\",", BLOCKS),
               KTUNE("profile --log error sh -c 'app increment:9 add add; app add n:64 add'"),
               .output = "*13 launches in 2 processes" ROW(
                   9, "increment") "registers, code *"
                                   "no rule: no `match`" ROW(
                                       4, "add") "grid 16, block 64, occupancy *%: "
                                                 "3 launches of *; rule add\n*grid 1,*not by rule "
                                                 "add: its `when`*",
               .story = "original x13"},
              {KTUNE("profile --log error app count count sum"),
               .output = "*rule count: its `args`*rule sum: its `code`*", .story = "original x3"}}},
    {"profile has every time, whichever way the launch is made and the context ends",
     .runs = {{KTUNE("profile --json app add end:release add end:reset way:kernel,config add "
                     "way:ptsz,packed add way:cooperative add way: context add end:context add"),
               .output = "{\"launches\":7,\"captured\":0,\"untimed\":0,*\"uncalibrated\":0,*",
               .story = "original x7"}}},
    {"profile's times follow the cost model", .simulation_only = SHAPED_MACHINE,
     .runs = {{SHELL("KTUNE_SIM_SEED=0 ktune profile --json -o list -t timeline app increment:20"),
               .output = "64 ", .story = "original x20",
               .after = "grep -q '\"mean_us\":201.100' list && "
                        "[ $(grep -c '\"increment\".*\"dur\":201.100' timeline) = 20 ]"},
              {KTUNE("profile -t timeline app add"), .status = 1,
               .messages = {"*timeline exists; give --force*"}}}},
    /* A simulated copy moves 1000 bytes in a nanosecond, and so reads and writes twice that. */
    {"profile compares the bytes of sized launches with a copy", .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = ADD("when: n > 64,", BLOCKS) PLAIN("increment"),
               SHELL("KTUNE_SIM_SEED=0 ktune profile app n:131072 add n:64 add increment"),
               .output = "*  add\n* GB/s, *% of a copy, in 1 launch of known size; a copy's speed "
                         "would save *% of the GPU time\n*A copy of 256 MiB * 199? GB/s in all.\n",
               .story = "original x3"},
              {SHELL("KTUNE_SIM_SEED=0 ktune profile --json -o list app n:1024 add increment"),
               .output = "64 ", .story = "original x2",
               .after = "python3 -c 'import json; run = json.load(open(\"list\")); "
                        "add, = [k for k in run[\"kernels\"] if \"sized\" in k]; "
                        "assert abs(add[\"gb_per_s\"] * add[\"total_us\"] / 12.288 - 1) < 0.02; "
                        "assert add[\"kernel\"] == \"add\" and \"copy_gb_per_s\" not in run'"}}},
    /* Three buffers of 1024 floats have 12,288 bytes. */
    {"profile counts the bytes of listed buffers", .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = RULE("add", "long z, long x, const float y[n], int n",
                             "buffer_lists: {both: {type: float, count: 2, "
                             "address: 'if(index, x, z)', size: n}},",
                             BLOCKS),
               SHELL("KTUNE_SIM_SEED=0 ktune profile --json -o list app n:1024 add"),
               .story = "original",
               .after = "python3 -c 'import json; add, = json.load(open(\"list\"))[\"kernels\"]; "
                        "assert abs(add[\"gb_per_s\"] * add[\"total_us\"] / 12.288 - 1) < 0.02'"}}},
    {"profile measures a copy at a speed that GPUs have", .whole_gpu = true,
     .gpu_only = "the simulation has an exact test",
     .runs =
         {{.rules = ADD("", BLOCKS),
           KTUNE("profile --json -o list app n:4000000 add add"),
           .story = "original x2",
           .after = "python3 -c 'import json; run = json.load(open(\"list\")); "
                    "assert run[\"sized\"] == 2 and 100 < run[\"copy_gb_per_s\"] < 20000, run'"}}},
    {"profile takes sizes from the shipped rules, without naming them",
     .simulation_only = HOST_LOGIC,
     .runs = {{.before = "mkdir -p own/bin own/kernels/pytorch && "
                         "cp $BUILD/ktune $BUILD/libktune.so own/bin && "
                         "cat > own/kernels/pytorch/ktune.yaml <<'END'\n"
                         "kernels:\n" ADD("", BLOCKS) "END\n",
               SHELL("own/bin/ktune profile app add"),
               .output = "*1 launch of *s, * GB/s; no rule: there is no policy\n",
               .story = "original"}}},
    {"profile leaves graphs valid, and waits for no launch",
     .runs = {{KTUNE("profile app graph beside-capture"),
               .output = "64 64 *from 4 launches in 1 process*", .story = "original x4"},
              {KTUNE("profile app behind-gate threads start-poller feed-poller"),
               .output = ROW(10, "increment"), .story = "original x12"}}},
    {"profile counts the launches of a process that ends abruptly", .simulation_only = HOST_LOGIC,
     .runs = {{KTUNE("profile --json app increment:5 fork close-all add exit:0"),
               .output = "64 {\"launches\":6,*", .story = "original x6"},
              {KTUNE("profile app start-poller"), .output = "*Not timed: 1 launch whose process*",
               .story = "original x2"}}},
    {"profile says why it saw no launch", .simulation_only = SHAPED_MACHINE,
     .runs = {{KTUNE("profile true"), .status = 1, .messages = {"*did not use the CUDA driver*"}},
              {KTUNE("profile unlinked-app n:1"), .status = 1,
               .messages = {"*loaded the CUDA driver, but*"}},
              {SHELL("CUDA_VISIBLE_DEVICES= ktune init app add"), .status = 77,
               .messages = {"app: no driver or no GPU", "*CUDA_VISIBLE_DEVICES hides*"},
               .after = "[ -z \"$(ls | grep ktune.yaml)\" ]"}}},
    {"init's policy wins, and is right when the data changes",
     .runs = {{SHELL("ktune init " NAIVE "weigh weigh > /dev/null"),
               .messages = {"*100.0%  weigh", "*wrote ktune.yaml: 1 rule",
                            "*next: ktune run -- naive ..."},
               .story = "original x2",
               .after = "[ \"$(grep -v '#' ktune.yaml | xargs)\" = "
                        "'kernels: - match: weigh variants: - recompile: all' ] && ktune check"},
              {.command = NAIVE "weigh weigh weights=3 weigh",
               .as_if_bare = true,
               .output = "*",
               .decisions = "tuned recompile *",
               .after_trace = "[ $(grep -c 'launch.*\"variant\":\"recompile\"' trace.jsonl) = 2 ]",
               .all_right = true}}},
    {"init's rules load early where a kernel may keep running",
     .runs =
         {{SHELL("ktune init app start-poller increment stop-poller > /dev/null 2> said"),
           .story = "original x3",
           .after =
               "grep -q 'may keep running' said && grep -q 'running: mirror' ktune.yaml "
               "&& [ $(grep -c '^ *load: early' ktune.yaml) = $(grep -c match: ktune.yaml) ] && "
               "ktune check"}}},
    {"init without NVRTC offers no reshape where the shape can matter",
     .simulation_only = SHAPED_MACHINE,
     .runs = {{SHELL(INIT_WITHOUT_NVRTC NAIVE "weigh weigh > /dev/null"), .status = 1,
               .messages = {"ktune init: no kernel can get a rule*weigh takes 100.0%*shape can "
                            "matter*CUDA_HOME*"},
               .story = "original x2", .after = "[ ! -e ktune.yaml ]"}}},
    {"init without NVRTC offers proved reshapes, and no launch gains threads",
     .simulation_only = SHAPED_MACHINE,
     .runs = {{SHELL(INIT_WITHOUT_NVRTC NAIVE "add_step weigh > /dev/null"),
               .messages = {"*%  add_step", "*%  weigh is left out: *shape can matter*",
                            "*only block shapes are offered: no NVRTC*",
                            "*wrote ktune.yaml: 1 rule; 1 kernel left out", "*next*"},
               .story = "original x2", .after = "ktune check"},
              {.command = NAIVE "add_step step=9 add_step fewer=1 add_step weigh fewer=64 add_step",
               .as_if_bare = true,
               .output = "*",
               .story = "original; tuned reshape X=*; reshape x2; original x2; tuned reshape X=64",
               .candidates = {"reshape X=256 skipped*"}}}},
    {"init names the flag that adds PTX, in one message",
     .runs = {{SHELL("ktune init naive images/naive.cubin weigh add_step > /dev/null"), .status = 1,
               .messages = {"ktune init: no kernel can get a rule, so no policy was written. * but "
                            "*without PTX; build it with -lineinfo*same holds for 1 other kernel"},
               .story = "original x2", .after = "[ ! -e ktune.yaml ]"}}},
    {"only init gets images, one for each module", .simulation_only = HOST_LOGIC,
     .runs = {{.before =
                   "echo 'app add n:64 add count; " PROVED "; ls $KTUNE_JOURNAL > files' > job",
               SHELL("ktune profile sh job > /dev/null"),
               .story = "original x4",
               .after = "grep -q kinds files && ! grep -q image files"},
              {SHELL("ktune init sh job > /dev/null 2>&1"), .story = "original x4",
               .after = "[ $(grep -c image files) = 1 ]"}}},
    {"init replaces a file only when asked", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = "# mine",
               KTUNE("init " PROVED),
               .status = 1,
               .messages = {"ktune init: *ktune.yaml exists; give --force*"},
               .after = "grep -q mine ktune.yaml"},
              {KTUNE("init -o late sh -c '" PROVED "; echo mine > late'"), .status = 1,
               .messages = {"*late exists*"}, .story = "original", .after = "grep -q mine late"},
              {KTUNE("init -o no/where " PROVED), .status = 1, .messages = {"*cannot write*"}},
              {KTUNE("init -f " PROVED), .messages = {"*%  add_plainly", "*: 1 rule", "*next*"},
               .story = "original", .after = "! grep -q mine ktune.yaml && ktune check"}}},
    {"two commands tune the matrix product",
     .runs = {{KTUNE("init " MATMUL), .output = "*check=ok*",
               .messages = {"*100.0%  matmul", "*: 1 rule", "*next*"}, .story = "original x14"},
              {KTUNE("run " MATMUL), .output = "*check=ok*check=ok*", .decisions = "tuned * x2",
               .all_right = true}}},
    {0},
};

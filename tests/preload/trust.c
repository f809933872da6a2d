/* Who can read or change what ktune keeps, and what cannot steer it. */
#include "tests/preload/policies.h"

#define TUNES .app = "increment", .output = "64 ", .story = COLD
#define REUSES .app = "increment", .output = "256 ", .story = WARM

#define OPEN_TO_ALL(path, warning)                                                                 \
    {                                                                                              \
        .before = "chmod o+w " path, .app = "increment", .output = "64 ",                          \
        .messages = {"ktune: warning: " warning}, .story = "original; tuned compiled",             \
        .after = "chmod -R o-w cache"                                                              \
    }
#define OPEN_FOLDER(path) OPEN_TO_ALL(path, "anyone can put code in */" path ", *chmod o-w*")
#define OPEN_FILE(path)                                                                            \
    OPEN_TO_ALL(path, "ignoring the cache file */" path ": anyone can write to it")

#define IS_ROOT "touch probe && chown 65534 probe && setpriv --ruid 65534 true && test $(id -u) = 0"
#define DEFAULT_CACHE "KTUNE_CACHE_DIR= XDG_CACHE_HOME=$PWD"
#define EVERY_VARIABLE "KTUNE_POLICY=ktune.yaml KTUNE_LOG=info KTUNE_LOG_FILE=log HOME=$PWD"

/* As long as the name that it replaces, in a module that the simulation runs as it is. */
#define ODD_SYMBOL "../../up\\nforged\xc2\x9bm"
#define ODD_LAUNCH                                                                                 \
    .app = "image:odd \"kernel:$(printf '" ODD_SYMBOL "')\" increment", .output = "-64 "
#define NO_STRAY_FILE                                                                              \
    "! find cache | grep -Ev "                                                                     \
    "'^cache(/(decisions|captures))?(/[0-9a-f]{16})*([.](json|capture))?$' && test ! -e up && "    \
    "test ! -e ../up"
#define TIDY_LOG                                                                                   \
    "test -s log && ! grep -Ev '^ktune: (info|debug): ' log && ! LC_ALL=C grep -P '[^ -~]' log"

const struct example trust_examples[] = {
    {"decisions, code and captures are private under any umask", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("", FROM_SOURCE),
               .environment = MAY_LEAK,
               .command = "sh -c 'umask 0 && app increment && KTUNE_TRACE= KTUNE_MODE=capture app "
                          "n:512 increment'",
               .output = "64 64 ",
               .story = "original; tuned compiled",
               .after = "ls cache/decisions/*/*.json cache/code/* cache/captures/*.capture && ! "
                        "find cache -perm /077 | grep ."}}},
    {"a cache that anyone can write to is refused, in any of its parts",
     .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("", FROM_SOURCE),
               .before = "mkdir -m 700 cache cache/captures",
               .app = "increment",
               .output = "64 ",
               .story = "original; tuned compiled"},
              OPEN_FOLDER("cache"),
              OPEN_FOLDER("cache/code"),
              OPEN_FOLDER("cache/captures"),
              OPEN_FOLDER("cache/decisions"),
              OPEN_FOLDER("cache/decisions/*"),
              OPEN_FILE("cache/decisions/*/*.json"),
              OPEN_FILE("cache/code/*"),
              {.app = "increment", .output = "1 ", .story = "cached compiled; compiled"}}},
    {"another user's cache is refused unless it is named", .simulation_only = HOST_LOGIC,
     .needs = IS_ROOT,
     .runs = {{.rules = INCREMENT("", BLOCKS), .environment = DEFAULT_CACHE, TUNES},
              {.environment = DEFAULT_CACHE, REUSES},
              {.before = "chown 65534 ktune/decisions",
               .environment = DEFAULT_CACHE,
               .messages =
                   {"ktune: warning: */ktune/decisions belongs to another user*KTUNE_CACHE_DIR"},
               TUNES},
              {.before = "chown -R 65534 ktune",
               .environment = DEFAULT_CACHE,
               .messages = {"ktune: warning: */ktune belongs to another user*"},
               TUNES},
              {.environment = "KTUNE_CACHE_DIR=ktune", REUSES}}},
    {"another user's ktune.yaml is ignored unless it is named", .simulation_only = HOST_LOGIC,
     .needs = IS_ROOT,
     .runs = {{.rules = INCREMENT("", BLOCKS),
               .before = "chown 65534 ktune.yaml",
               .app = "increment",
               .output = "64 ",
               .messages = {"ktune: warning: *ktune.yaml belongs to another user*"},
               .story = "original"},
              {.environment = "KTUNE_POLICY=ktune.yaml", TUNES}}},
    /* Real and effective users that differ are what a setuid program starts with. */
    {"a setuid process ignores the variables and ktune.yaml", .simulation_only = HOST_LOGIC,
     .unsanitized_only = true, .needs = IS_ROOT,
     .runs = {{.rules = INCREMENT("", BLOCKS),
               .environment = EVERY_VARIABLE,
               .preload = "",
               .command = "setpriv --ruid 65534 bound-app increment:2",
               .output = "64 ",
               .after =
                   "test ! -e log && test ! -e cache && test ! -e .cache && test ! -e trace.jsonl"},
              {.environment = EVERY_VARIABLE,
               .preload = "",
               .command = "bound-app increment:2",
               .output = "256 ",
               .story = COLD "reshape",
               .after = "test -s log"}}},
    {"no name steers a path or breaks a line of the log",
     .simulation_only = "nvcc makes no such symbol",
     .runs = {{.rules =
                   "- {name: ../../up, match: '*forged*', variants: [{name: ../up, block: 64}]}",
               .before =
                   "rm images && mkdir images && LC_ALL=C sed 's|increment_prebuilt|" ODD_SYMBOL
                   "|g' "
                   "$BUILD/sim/twins/tests/preload/kernels/prebuilt.so > images/odd",
               .environment = "KTUNE_LOG=debug KTUNE_LOG_FILE=log",
               ODD_LAUNCH,
               .story = "original; tuned original",
               .after = "grep 'launch ../../up forged' log && " TIDY_LOG " && " NO_STRAY_FILE},
              {.before = "rm -r cache",
               .environment = "KTUNE_LOG=debug KTUNE_LOG_FILE=log KTUNE_MODE=capture KTUNE_TRACE=",
               ODD_LAUNCH,
               .after = "ls cache/captures/* && " TIDY_LOG " && " NO_STRAY_FILE},
              {.rules = "- {name: \"a\\nktune: info: forged\\e[m\", match: add, variants: []}",
               ODD_LAUNCH,
               .messages = {"ktune: error: *ktune.yaml:2:*control character*running untuned"},
               .story = "original"}}},
    {0},
};

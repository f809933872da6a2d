/* What the cache keeps, and when it is not trusted. */
#include "tests/preload/policies.h"

#define OWN_SOURCE "{name: compiled, source: variants.cu}"
#define COPY_SOURCES "cp sources/variants.cu sources/common.cuh ."
#define DECISION "cache/decisions/*/*.json"
#define CODE "cache/code/*"

#define UNUSED_RULE "ktune: warning: *rule add matched no launch*"

#define TUNES .app = "increment", .output = "64 ", .story = "original; tuned compiled"
#define REUSES .app = "increment", .output = "1 ", .story = "cached compiled; compiled"
#define DAMAGED(how)                                                                               \
    {                                                                                              \
        .before = (how), .messages = {"ktune: warning: ignoring the cache file *"}, TUNES          \
    }

/* The mount is private to the command, and ends with it. */
#define ON_DISK(mounting, steps)                                                                   \
    .environment = MAY_LEAK, .command = "unshare -Urm sh -c '" mounting " && app " steps "'"

const struct example cache_examples[] = {
    {"a warm run starts no process, loads no NVRTC and redirects its first launch",
     .runs = {{.rules = INCREMENT("", FROM_SOURCE), TUNES},
              {.before =
                   "cp $BUILD/libktune.so . && "
                   "printf '#!/bin/sh\\ntouch %s/started\\n' \"$PWD\" > ktune && chmod +x ktune",
               .preload = "./libktune.so",
               .app = "increment no-nvrtc",
               .output = "1 ",
               .story = "cached compiled; compiled",
               .after = "test ! -e started"},
              /* The stand-in does record a start. */
              {.preload = "./libktune.so",
               .app = "n:512 increment",
               .output = "64 ",
               .messages = {"ktune: warning: *without an answer*"},
               .story = "original; declined *",
               .after = "test -e started"}}},
    {"every file is private and has a format version", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("", FROM_SOURCE),
               TUNES,
               .after = "test $(find cache -type f | wc -l) = 2 && "
                        "grep '^{\"format\":1,' " DECISION " && "
                        "head -1 " CODE " | grep -x 'ktune code 1' && "
                        "test -z \"$(find cache -perm /077)\""}}},
    {"a damaged file is a miss with one warning", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("", FROM_SOURCE), TUNES},
              DAMAGED("truncate -s 40 " DECISION),
              DAMAGED("sed -i 's/\"format\":1/\"format\":99/' " DECISION),
              DAMAGED("sed -i 's/\"winner\":\"compiled/\"winner\":\"original/' " DECISION),
              DAMAGED("truncate -s -100 " CODE),
              DAMAGED("rm " CODE),
              {REUSES}}},
    {"a cache that cannot be written costs one warning", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("", BLOCKS),
               .before = "touch cache",
               .app = "increment:2 n:512 increment:2",
               .output = "256 256 ",
               .messages = {"ktune: warning: cannot write to the cache*"},
               .story = COLD "reshape; " COLD "reshape"}}},
    {"a full or read-only disk costs one warning", .simulation_only = HOST_LOGIC,
     .needs = "unshare -Urm mount -t tmpfs none .",
     .runs = {{.rules = INCREMENT("", BLOCKS),
               .before = "mkdir -m 700 cache",
               ON_DISK(
                   "mount -t tmpfs -o size=4k,mode=700 none cache && fallocate -l 4k cache/ballast",
                   "increment:2 n:512 increment:2 && ! find cache -name \"*.json*\" | grep ."),
               .output = "256 256 ",
               .messages = {"ktune: warning: cannot write to the cache*No space left*"},
               .story = COLD "reshape; " COLD "reshape"},
              {.app = "increment", .output = "64 ", .story = COLD},
              {ON_DISK("mount --bind -o ro cache cache",
                       "increment n:512 increment:2 n:256 increment:2"),
               .output = "256 256 256 ",
               .messages = {"ktune: warning: cannot write to the cache*Read-only*"},
               .story = WARM COLD "reshape; " COLD "reshape"}}},
    {"a trace or a log on a full disk does no harm", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("", BLOCKS),
               .environment = "KTUNE_TRACE=/dev/full",
               .app = "increment:2",
               .output = "256 ",
               .messages = {"ktune: warning: *KTUNE_TRACE*No space left*"}},
              {.environment = "KTUNE_LOG=debug KTUNE_LOG_FILE=/dev/full",
               .app = "increment",
               .output = "256 ",
               .story = WARM}}},
    {"an edit tunes again only if it could change the winner", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("", OWN_SOURCE), .before = COPY_SOURCES, TUNES},
              {.rules = "# A comment.\n" ADD("", BLOCKS) INCREMENT("", OWN_SOURCE),
               .messages = {UNUSED_RULE},
               REUSES},
              {.before = "touch variants.cu common.cuh",
               .rules = INCREMENT("", OWN_SOURCE),
               REUSES},
              {.before = "echo 'constexpr int one = 1;' >> variants.cu", TUNES},
              {.before = "sed -i 's/FAST_US = 10/FAST_US = 11/' common.cuh", TUNES},
              {.rules = INCREMENT("when: n > 1,", OWN_SOURCE), TUNES},
              {REUSES}}},
    {"other code, another GPU or another driver tunes again", .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = INCREMENT("", FROM_SOURCE), TUNES},
              {.command = "app image:increment.fatbin", TUNES},
              {.environment = "KTUNE_SIM_NAME=Other", TUNES},
              {.environment = "KTUNE_SIM_DRIVER_VERSION=13010", TUNES},
              {REUSES}}},
    {0},
};

/* The library in programs that have nothing to tune, and beside other libraries. */
#include "tests/preload/policies.h"

#define WRAPPER "$BUILD/tests/preload/wrapper.so"

#define LOOKUPS(first, next)                                                                       \
    "default getsid: " first "\nnext getsid: " next "\nhandle getsid: libc.so.6\n"                 \
    "default no_such_name: -, undefined symbol: no_such_name\n*"                                   \
    "default cuLaunchKernel: -, undefined symbol: cuLaunchKernel\n*"

/* An unreadable policy shows that nothing is even looked at. */
#define UNTOUCHED(line, printed, code)                                                             \
    {                                                                                              \
        .rules = "- not a rule", .environment = MAY_LEAK " KTUNE_LOG=debug", .command = (line),    \
        .output = (printed), .status = (code), .as_if_bare = true,                                 \
        .after = "test ! -e cache && test ! -e trace.jsonl"                                        \
    }

const struct example host_examples[] = {
    {"bash is untouched",
     .runs = {UNTOUCHED("bash -c 'ls /proc/self/fd; echo $(echo a | tr a b); trap; exit 3'",
                        "0\n*\nb\n*", 3)}},
    {"python is untouched",
     .runs = {UNTOUCHED("python3 -c 'import ctypes, os, zlib; c = ctypes.CDLL(None); "
                        "print(c.abs(-4), hasattr(c, \"cuLaunchKernel\"), "
                        "len(os.listdir(\"/proc/self/task\")))'",
                        "4 False 1\n", 0)}},
    {"lookups are right without a driver",
     .runs = {UNTOUCHED("lookups", LOOKUPS("libc.so.6", "libc.so.6") "session found\n", 0)}},
    {"another library's RTLD_NEXT is right, in either order",
     .runs = {{.preload = "$BUILD/libktune.so " WRAPPER,
               .command = "lookups",
               .output = LOOKUPS("wrapper.so", "wrapper.so") "wrapped session found\n"},
              {.preload = WRAPPER " $BUILD/libktune.so",
               .command = "lookups",
               .output = LOOKUPS("wrapper.so", "wrapper.so") "wrapped session found\n"}}},
    {"another library that wraps the driver still gets its calls", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("", BLOCKS),
               .preload = "$BUILD/libktune.so " WRAPPER,
               .app = "increment increment",
               .output = "wrapped 64 256 ",
               .story = COLD "reshape"},
              {.preload = WRAPPER " $BUILD/libktune.so",
               .app = "increment",
               .output = "wrapped 256 ",
               .story = WARM}}},
    {"the plain library works in a sanitized program", .simulation_only = HOST_LOGIC,
     .unsanitized_only = true,
     .runs = {{.rules = INCREMENT("", BLOCKS),
               .preload = "$(cc -print-file-name=libasan.so) $BUILD/libktune.so",
               .command = "unlinked-app increment increment",
               .output = "64 256 ",
               .story = COLD "reshape"}}},
    {"the library needs only glibc and exports only its hooks", .simulation_only = HOST_LOGIC,
     .unsanitized_only = true,
     .runs = {{.command = "readelf -d $BUILD/libktune.so | sed -n 's/.*NEEDED.*\\[//p'",
               .output = "+(@(libc|libm|libdl|libpthread|librt|ld-linux+([-a-z0-9])).so.[0-9]]\n)"},
              {.command = "nm -D --defined-only $BUILD/libktune.so | cut -d' ' -f3 | "
                          "sed 's/^cu[A-Z].*/cu/' | sort -u",
               .output = "cu\ndlsym\n"}}},
    {0},
};

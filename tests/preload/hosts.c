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

#define OLD_DRIVER "LD_LIBRARY_PATH=$BUILD/sim/old KTUNE_SIM_DRIVER_VERSION=12020"
#define OLD_DRIVER_NOTED(route)                                                                    \
    {                                                                                              \
        .rules = INCREMENT("", BLOCKS), .environment = OLD_DRIVER " " route,                       \
        .command = "unlinked-app increment:2 way:kernel,config,ptsz increment way:cooperative "    \
                   "increment end:reset increment",                                                \
        .output = "64 64 64 64 ",                                                                  \
        .messages = {"ktune: warning: this driver lacks cu*pass through*CUDA 12.4 or later"},      \
        .after = "test ! -e cache"                                                                 \
    }

const struct example host_examples[] = {
    {"bash is untouched",
     .runs = {UNTOUCHED("bash -c 'ls /proc/self/fd; echo $(echo a | tr a b); trap; exit 3'",
                        "0\n*\nb\n*", 3)}},
    {"make is untouched",
     .runs = {UNTOUCHED(
         "env -u MAKEFLAGS -u MAKELEVEL make -j2 -f /dev/null --eval 'all: a ; @exit 3' "
         "--eval 'a: ; @echo $(shell echo made)' 2>&1",
         "made\n*Error 3\n", 2)}},
    {"make starts an application that is tuned", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("", BLOCKS),
               .environment = "MAKEFLAGS= " MAY_LEAK,
               .command = "make -s -f /dev/null --eval 'all: ; app increment:2 && app increment'",
               .output = "256 256 ",
               .story = COLD "reshape; " WARM}}},
    {"a driver before 12.4 gets one note, and its launches pass through",
     .simulation_only = SHAPED_MACHINE,
     .runs = {{.environment = OLD_DRIVER " KTUNE_TRACE=",
               .command = "unlinked-app increment",
               .output = "64 ",
               .as_if_bare = true},
              OLD_DRIVER_NOTED(""),
              OLD_DRIVER_NOTED("ROUTE=cuGetProcAddress"),
              OLD_DRIVER_NOTED("ROUTE=cuGetProcAddress_v2"),
              {.environment = OLD_DRIVER " KTUNE_LOG=error",
               .preload = "$BUILD/libktune.so $BUILD/sim/old/libcuda.so.1",
               .command =
                   "unlinked-app probe:cuLaunchKernel probe:cuFuncGetName probe:cuGreenCtxDestroy",
               .output = "found absent absent "}}},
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
    {"a library that takes the launches away is named", .simulation_only = HOST_LOGIC,
     .unsanitized_only = true,
     .runs = {{.rules = INCREMENT("", BLOCKS),
               .preload = "$BUILD/sim/libcuda.so.1 $BUILD/libktune.so",
               .app = "increment",
               .output = "64 ",
               .messages = {"*no launch came through ktune*/libcuda.so* comes before*"}},
              {.preload = "$BUILD/sim/libcuda.so.1 $BUILD/libktune.so",
               .environment = "ROUTE=cuGetProcAddress_v2",
               .command = "unlinked-app increment increment",
               .output = "64 256 ",
               .story = COLD "reshape"}}},
    {"a library that resolves launches past ktune is named", .simulation_only = HOST_LOGIC,
     .runs =
         {{.rules = INCREMENT("", BLOCKS),
           .preload = "$BUILD/libktune.so $BUILD/tests/preload/profiler.so",
           .environment = "ROUTE=cuGetProcAddress_v2",
           .command = "unlinked-app increment",
           .output = "64 ",
           .messages = {"*no launch came through ktune*/profiler.so stands in for the driver*"}},
          {.preload = "$BUILD/libktune.so $BUILD/tests/preload/profiler.so",
           .app = "increment increment",
           .output = "64 256 ",
           .story = COLD "reshape"}}},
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
    /* A plug-in that brings its own, newer libstdc++ would otherwise get the system's. */
    {"the library loads no other library into a C program", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("", BLOCKS),
               .environment =
                   "KTUNE_MODE=apply KTUNE_LOG=error LD_DEBUG=files LD_DEBUG_OUTPUT=loaded",
               .app = "increment",
               .output = "64 ",
               .story = "declined *; original",
               .after = "grep -q 'calling init: .*libktune' loaded.* && "
                        "! grep 'dynamically loaded by .*libktune' loaded.*"}}},
    {0},
};

/* The warning for a rule of the user's own that matches no kernel. */
#include "tests/preload/policies.h"

/* These rules have no variants, so nothing is tuned. */
#define IDLE(keys) "- {" keys ", variants: []}\n"
#define THREE(text) text text text

#define WARNING(line, rest) "ktune: warning: */ktune.yaml:" #line ": rule " rest

const struct example unmatched_examples[] = {
    {"the nearest kernels are named once, also after an unload and a fork",
     .simulation_only = HOST_LOGIC,
     .runs = {{.rules = IDLE("match: add") IDLE("match: '*space::incremnet<float>*'"),
               /* LeakSanitizer cannot check the child of a process with threads. */
               .environment = MAY_LEAK,
               .app = "add sum increment indirect:range count fork-exit end:module increment",
               .output = "64 1024 64 ",
               .messages = {WARNING(
                   3, "*incremnet* matched no launch; the nearest kernels that ran are "
                      "`increment`, `+([a-z_])`, `+([a-z_])`")},
               .story = "original x6"}}},
    {"a run without launches is silent", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = IDLE("match: absent"), .app = "end:reset"}}},
    {"a repeated rule counts as one", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = IDLE("for: [{K: sum}, {K: add}, {K: count}], match: $K"),
               .app = "add",
               .story = "original"},
              {.app = "increment",
               .output = "64 ",
               .messages = {WARNING(2, "sum matched no launch*`increment`")},
               .story = "original"}}},
    {"rules on one line count apart", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = "  [{match: add, variants: []}, {match: sum, variants: []}]",
               .app = "add",
               .messages = {WARNING(2, "sum matched no launch*`add`")},
               .story = "original"}}},
    {"a rule for other code says so", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = IDLE("match: add, code: 0123456789abcdef"),
               .app = "add",
               .messages = {WARNING(2, "add matched no launch*another `code`*")},
               .story = "original"}}},
    {"shipped rules are silent", .simulation_only = HOST_LOGIC,
     .runs =
         {{.rules = IDLE("match: add") "include: [shipped]",
           .before =
               "mkdir -p lib share/ktune/shipped && cp $BUILD/libktune.so lib && "
               "echo 'kernels: [{match: absent, variants: []}]' > share/ktune/shipped/ktune.yaml",
           .preload = "lib/libktune.so",
           .app = "add",
           .story = "original"},
          {.environment = "KTUNE_POLICY=share/ktune/shipped/ktune.yaml",
           .app = "add",
           .messages = {WARNING(1, "absent matched no launch*")},
           .story = "original"}}},
    {"many rules end in a count", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = THREE(THREE(IDLE("match: absent"))) IDLE("match: absent"),
               .environment = "KTUNE_LOG_FILE=log",
               .app = "add",
               .story = "original",
               .after = "test $(wc -l < log) = 9 && tail -1 log | grep 'in all, 10 rules'"}}},
    {0},
};

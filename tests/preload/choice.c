/* The search, its limits, and who decides. */
#include "tests/preload/policies.h"

#define DIGITS "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"
#define AWAY(param, best) "max(" param " - " best ", " best " - " param ")"

/* 10^9 candidates of `add_at_cost`. */
#define HUGE_SPACE(cost)                                                                           \
    "{name: v, kernel: add_at_cost, pass: [z, x, y, n, '" cost "'], params: {A: &digits " DIGITS   \
    ", B: *digits, C: *digits, D: *digits, E: *digits, F: *digits, G: *digits, H: *digits, "       \
    "I: *digits}}"

#define BOWL                                                                                       \
    AWAY("A", "3")                                                                                 \
    "+" AWAY("B", "1") "+" AWAY("C", "2") "+" AWAY("D", "0") "+" AWAY("E", "7") "+" AWAY(          \
        "F", "2") "+" AWAY("G", "4") "+" AWAY("H", "1") "+" AWAY("I", "3")

const struct example choice_examples[] = {
    {"coordinate descent finds the best of 10^9 candidates", .whole_gpu = true,
     .runs = {{.rules = ADD("search: coordinate, budget_ms: 100000,", HUGE_SPACE(BOWL)),
               .app = "add add",
               .story = "original; tuned v A=3 B=1 C=2 D=0 E=7 F=2 G=4 H=1 I=3; v",
               .most_candidates = 300}}},
    {"budget_ms ends a search with the best so far", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = ADD("search: exhaustive, budget_ms: 4000,", HUGE_SPACE("0")),
               .app = "add add",
               .story = "original; tuned v *; v"}}},
    {"KTUNE_BUDGET_S stops tuning but not the cache", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = ADD("", BLOCKS), .app = "add", .story = COLD},
              {.environment = "KTUNE_BUDGET_S=0",
               .app = "n:512 add n:256 add n:1024 add",
               .messages = {"ktune: warning: *KTUNE_BUDGET_S*"},
               .story = "original; declined *; original; declined *; " WARM}}},
    {"max_keys stops tuning, and one warning names the value", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = ADD("key: [n > 0, n], max_keys: 2,", BLOCKS),
               .app = "add n:512 add n:256 add n:128 add n:1024 add",
               .messages = {"ktune: warning: *`max_keys`*`n` keeps changing*"},
               .story = COLD COLD "declined *; original x2; reshape"}}},
    /* Up to 1, 2, 4, 8, 16, 32 and 64 there are 1, 1, 2, 3, 4, 5 and 5 divisibilities, and up to
     * each of the next four powers 5 more. */
    {"a thousand sizes are tuned once a bucket", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("key: bucket(n),", "{block: 256}"),
               .app = "every-size:1000",
               .output = "*",
               .decisions = "tuned reshape x41"}}},
    {"the original wins ties", .whole_gpu = true,
     .runs = {{.rules = ADD("", "{params: {SAME: [1, 2, 3, 4]}, block: 64}"),
               .app = "add add",
               .story = "original; tuned original; original",
               .candidates = {"reshape SAME=4 ok"}}}},
    {"the original wins ties under any noise", .simulation_only = SHAPED_MACHINE,
     .runs = {{.rules = ADD("", "{params: {SAME: [1, 2, 3, 4]}, block: 64}"),
               .environment = MAY_LEAK,
               .command = "sh -c 'for i in $(seq 20); do "
                          "KTUNE_SIM_SEED=$i KTUNE_CACHE_DIR=cache$i app add || exit; done'",
               .decisions = "tuned original x20"}}},
    {"eight threads tune a key once", .runs = {{.rules = INCREMENT("", BLOCKS),
                                                .app = "threads increment",
                                                .output = "256 ",
                                                .decisions = "tuned reshape BLOCK=256"}}},
    {"eight processes on one cache tune a key once", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("", BLOCKS),
               .environment = MAY_LEAK,
               .command = "sh -c 'seq 8 | xargs -P 8 -I {} app increment:2'",
               .output = "256 256 256 256 256 256 256 256 ",
               .decisions = "cached reshape BLOCK=256 x7; tuned reshape BLOCK=256"}}},
    {0},
};

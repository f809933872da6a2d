/* Winners are checked again on later launches. */
#include "tests/preload/policies.h"

#define POSITIVE "{name: positive, kernel: increment_positive}"
#define MOODY "{name: moody, kernel: increment_moody}"

#define NEGATIVE "-4000000"
#define UNTIL_WITHDRAWN " 'until:original runs from now on' "
#define UNTIL_WITHDRAWN_TWICE " \"until:runs from now on*runs from now on\" "
#define UNTIL_RIGHT " 'until:found the winner right' "

#define WRONG                                                                                      \
    "an audit found the winner `positive` wrong on a later launch: *earlier launches may have "    \
    "been affected"
#define SLOWER "in the application, the winner was slower than the original"

/* Only the original is right on the last data. */
#define GOES_WRONG                                                                                 \
    "until-mark:3 begin-unchecked:" NEGATIVE UNTIL_WITHDRAWN "begin:" NEGATIVE " rounds:20"

/* Well beyond the first audit. */
#define UNAUDITED "until-mark:3 begin-unchecked:" NEGATIVE " rounds:500"

const struct example audit_examples[] = {
    {"a winner that is wrong on later data is withdrawn, from the cache too",
     .runs = {{.rules = IN_BACKGROUND("", POSITIVE),
               AUDITING(""),
               .app = GOES_WRONG,
               .output = "64 ",
               .messages = {"ktune: warning: *" WRONG},
               .decisions = "tuned positive; withdrawn " WRONG},
              {AUDITING(""), .app = "begin:" NEGATIVE " rounds:20", .output = "64 ",
               .messages = {"ktune: warning: *not tuned: " WRONG},
               .decisions = "declined " WRONG}}},
    {"a winner that one rank finds wrong is withdrawn in the others", .simulation_only = HOST_LOGIC,
     .runs =
         {{.rules = IN_BACKGROUND("", POSITIVE),
           AUDITING(MAY_LEAK),
           .command =
               "sh -c 'app until-mark:3 touch:tuned await-file:adopted begin-unchecked:" NEGATIVE
                   UNTIL_WITHDRAWN_TWICE "rounds & "
               "KTUNE_AUDIT=all app await-file:tuned until-mark:3 "
               "touch:adopted" UNTIL_WITHDRAWN_TWICE "rounds && wait $!'",
           .output = "64 64 ",
           .messages = {"ktune: warning: *" WRONG},
           .decisions = "cached positive; tuned positive; withdrawn " WRONG " x2"}}},
    {"a winner that was tuned at first sight is audited as well", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = INCREMENT("", POSITIVE),
               AUDITING(""),
               .app = GOES_WRONG,
               .output = "64 ",
               .messages = {"ktune: warning: *" WRONG},
               .decisions = "tuned positive; withdrawn " WRONG}}},
    {"a winner that is slower in the application is withdrawn", .whole_gpu = true,
     .runs = {{.rules = IN_BACKGROUND("", MOODY),
               AUDITING(""),
               .app = "until-mark:4 begin:" NEGATIVE UNTIL_WITHDRAWN "rounds:20",
               .output = "64 ",
               .messages = {"ktune: warning: *" SLOWER},
               .decisions = "tuned moody; withdrawn " SLOWER}}},
    {"under an automatic rule, only a wrong winner is worth a warning",
     .simulation_only = HOST_LOGIC,
     .runs = {{.rules = AUTOMATIC("", MOODY),
               AUDITING(""),
               .app = "until-mark:4 begin:" NEGATIVE UNTIL_WITHDRAWN "rounds:20",
               .output = "64 ",
               .decisions = "tuned moody; withdrawn " SLOWER},
              {.rules = AUTOMATIC("", POSITIVE),
               AUDITING(""),
               .app = GOES_WRONG,
               .output = "64 ",
               .messages = {"ktune: warning: *" WRONG},
               .decisions = "tuned positive; withdrawn " WRONG}}},
    {"a right winner stays", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = IN_BACKGROUND("", FROM_IMAGE),
               AUDITING(""),
               .app = "until-mark:-64" UNTIL_RIGHT "until-mark:-64",
               .decisions = "tuned prebuilt"},
              {AUDITING(""), .app = "rounds", .output = "-64 ", .decisions = "cached prebuilt"}}},
    {"KTUNE_AUDIT chooses the winners that are audited", .simulation_only = HOST_LOGIC,
     .runs = {{.rules = IN_BACKGROUND("", POSITIVE),
               AUDITING("KTUNE_AUDIT=none"),
               .app = UNAUDITED,
               .output = "3 ",
               .not_in_log = "audit",
               .decisions = "tuned positive"},
              {AUDITING(""), .app = UNAUDITED, .output = "3 ", .not_in_log = "audit",
               .decisions = "cached positive"},
              {AUDITING("KTUNE_AUDIT=all"), .app = GOES_WRONG, .output = "64 ",
               .messages = {"ktune: warning: *" WRONG},
               .decisions = "cached positive; withdrawn " WRONG, .starts_tuner = true}}},
    {0},
};

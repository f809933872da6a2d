/* The application's side of a talk with the ktune program. */
#ifndef KTUNE_LIBRARY_TUNER_H
#define KTUNE_LIBRARY_TUNER_H

#include "policy/policy.h"
#include "preload/library/snapshot.h"

struct consultation {
    const struct rule *rule;
    const struct capture *capture;
    const struct blob *image;
    const struct snapshot *snapshot;
    double budget_ms;
    double deadline; /* Then the tuner is killed. */
};

/* Whether the program is there. */
int tuner_check(struct error *error);

/* When this returns the tuner has let go of the snapshot, and has freed its own copies. */
int tuner_consult(const struct consultation *consultation, struct message *decision,
                  struct error *error);

/* The ktune program's path, which the caller frees, or null. */
char *tuner_find_program(void);

#endif

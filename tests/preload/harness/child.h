/* Runs one shell command in the working directory, and waits for all that it started. */
#ifndef KTUNE_TESTS_CHILD_H
#define KTUNE_TESTS_CHILD_H

struct child {
    int status; /* 128 + N for signal N. */
    char *output;
    char *errors;
    unsigned orphans;    /* Processes that left their parent, as ktune's do. */
    const char *trouble; /* A timeout, a crashed orphan or one left behind. Otherwise null. */
};

struct child child_run(const char *command);
void child_clear(struct child *child);

#endif

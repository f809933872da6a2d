/* Compares what a run came to with what was expected of it. */
#ifndef KTUNE_TESTS_VERDICT_H
#define KTUNE_TESTS_VERDICT_H

#include "tests/preload/harness/child.h"
#include "tests/preload/harness/example.h"
#include "tests/preload/harness/story.h"

struct evidence {
    bool traced;
    const struct child *child;
    const struct child *bare; /* The run without the library, or null. */
    const struct story *story;
    const char *log;
    const char *launches;       /* As the simulated driver listed them. */
    const char *known_launches; /* What they should be, or null. */
};

/* Adds a line for each difference. */
void verdict_judge(struct text_list *faults, const struct run *run,
                   const struct evidence *evidence);

#endif

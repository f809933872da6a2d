/* A trace, retold in the short lines that example.h describes. */
#ifndef KTUNE_TESTS_STORY_H
#define KTUNE_TESTS_STORY_H

#include "policy/base/text.h"

struct story {
    struct text_list events;
    struct text_list decisions; /* Sorted. */
    struct text_list candidates;
    struct text_list flaws; /* Where the trace departs from its documented form. */
};

void story_read(struct story *story, const char *trace);
void story_clear(struct story *story);

#endif

/* Chooses which of a rule's candidates enter the contest. */
#ifndef KTUNE_TUNER_SUPERVISOR_SEARCH_H
#define KTUNE_TUNER_SUPERVISOR_SEARCH_H

#include "preload/tuner/supervisor/contest.h"

/* On return all that it entered have been judged. */
void search_run(struct contest *contest);

/* The next combination of the same group, or false. */
static inline bool search_step(struct candidate *candidate)
{
    size_t group = candidate->group;
    return candidate_next(candidate) && candidate->group == group;
}

/* Finding out whether the search goes on takes a system call, so long walks ask only now and then.
 */
#define SEARCH_STEPS_PER_LOOK 4096

#endif

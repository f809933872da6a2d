/* Chooses which of a rule's candidates are tried. */
#ifndef KTUNE_TUNER_SUPERVISOR_SEARCH_H
#define KTUNE_TUNER_SUPERVISOR_SEARCH_H

#include "preload/tuner/supervisor/candidate_set.h"

/* On return all that it entered have been judged. */
void search_run(struct candidate_set *set);

#endif

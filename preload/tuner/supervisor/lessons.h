/* What the kernel's PTX teaches about a decision, as sentences for the report. */
#ifndef KTUNE_TUNER_SUPERVISOR_LESSONS_H
#define KTUNE_TUNER_SUPERVISOR_LESSONS_H

#include "preload/tuner/supervisor/candidate_set.h"

/* A decision's `lessons`, which is empty where there is nothing to say. */
json_object *lessons_list(const struct candidate_set *set, const struct candidate_state *winner,
                          const struct candidate_state *general);

#endif

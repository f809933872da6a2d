/* Finds the memory that a launch can reach through its arguments and its module's variables. */
#ifndef KTUNE_LIBRARY_CLAIMS_H
#define KTUNE_LIBRARY_CLAIMS_H

#include "preload/common/capture.h"
#include "preload/library/site.h"

/* Sets the claims and the regions in a capture that has its arguments. */
int claims_gather(struct capture *capture, const struct site *site, const struct rule *rule,
                  const struct scope *scope, struct error *error);

/* Lists the allocations that the arguments point into, so that an edited rule can claim anew. */
int claims_survey(struct capture *capture, struct error *error);

#endif

/* A program that queues work far ahead never has an idle context. Once its work is seen to move,
 * each launch waits somewhat longer than the GPU takes for one, until the GPU has caught up. */
#ifndef KTUNE_LIBRARY_TUNING_CATCH_UP_H
#define KTUNE_LIBRARY_TUNING_CATCH_UP_H

#include "preload/library/objects/context.h"

#include <math.h>

/* What one wait gains, unless that would take too many. */
#define CATCH_UP_MS 8
#define CATCH_UP_MOST_WAITS 500
#define CATCH_UP_MOST_WAIT_MS 1000

/* The backlog may have grown since it was measured, and after waits that fall short it fills again.
 * But where try after try fails the stream may be waiting for the host, and all waits are lost. */
#define CATCH_UP_MARGIN 4
#define CATCH_UP_TRIES_WITH_MARGIN 8

/* The work ahead of the backlog's event has taken `queued_ms`. */
static inline void catch_up_plan(struct backlog *backlog, double queued_ms)
{
    bool has_margin = backlog->tries++ < CATCH_UP_TRIES_WITH_MARGIN;
    double total_ms = queued_ms * (has_margin ? CATCH_UP_MARGIN : 1);
    double gain_ms = fmax(CATCH_UP_MS, total_ms / CATCH_UP_MOST_WAITS);
    backlog->wait_ms = fmin(queued_ms / backlog->launches + gain_ms, CATCH_UP_MOST_WAIT_MS);
    backlog->waits_left = (unsigned)(total_ms / gain_ms) + 1;
}

#endif

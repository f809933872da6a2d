/* Starts the process that writes this one's trace. */
#ifndef KTUNE_LIBRARY_SCRIBE_H
#define KTUNE_LIBRARY_SCRIBE_H

#include "preload/common/spool.h"

/* Does not wait: the spool opens when the scribe has come. Null where there can be none, which only
 * makes the trace slower. No descriptor stays open for it. */
struct spool *scribe_start(int trace);

#endif

/* A launch's line in the trace. Texts are quoted once, and only numbers are spelled each time. */
#ifndef KTUNE_LIBRARY_EVENTS_TRACE_LAUNCH_H
#define KTUNE_LIBRARY_EVENTS_TRACE_LAUNCH_H

#include "preload/library/core/call.h"
#include "preload/library/objects/winner.h"

/* A null winner is the original. */
void trace_launch(const struct call *call, struct winner *winner, CUresult result);

#endif

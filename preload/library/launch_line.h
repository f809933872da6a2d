/* A launch's line in the trace. Texts are quoted once, and only numbers are spelled each time. */
#ifndef KTUNE_LIBRARY_LAUNCH_LINE_H
#define KTUNE_LIBRARY_LAUNCH_LINE_H

#include "preload/library/call.h"
#include "preload/library/winner.h"

/* A null winner is the original. */
void launch_line_write(const struct call *call, struct winner *winner, CUresult result);

#endif

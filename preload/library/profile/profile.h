/* For `ktune profile` and `init`: every launch runs as it is, and is timed. */
#ifndef KTUNE_LIBRARY_PROFILE_PROFILE_H
#define KTUNE_LIBRARY_PROFILE_PROFILE_H

#include "preload/library/core/call.h"

/* Runs the launch exactly once, and gives what the application is to see. */
CUresult profile_launch(struct call *call);

struct timed_launch;

/* Around a launch of the node's graph, during a visit to its context. The graph is to record the
 * two events. Null if the node cannot be timed. */
struct timed_launch *profile_begin_node(const struct call *call, CUcontext context, CUevent *start,
                                        CUevent *end);
void profile_end_node(struct timed_launch *timed, CUcontext context, bool has_run);

/* For a node that is not timed. With `has_turns`, other replays time it. */
void profile_count_node(const struct call *call, CUcontext context, bool has_turns);

/* The application has just loaded code into the current context. */
void profile_note_load(void);

/* Around a call that may end the context: the first reads what times it can, and keeps the
 * collecting thread out of the driver until the second. Without profiling they do nothing. */
void profile_suspend(CUcontext context);
void profile_resume(CUcontext context, bool ended);

#endif

/* A key's targets: the allocations that its launches reach through pointers in their memory.
 *
 * A thread that may wait reads the tables ahead of the launch. Otherwise, and for what that has
 * missed, the tuner reports the pointers in a snapshot on which the original has failed, and a
 * later snapshot has their targets. Either is only a guess, which the original's replay confirms.
 */
#ifndef KTUNE_LIBRARY_TUNING_POINTER_TABLES_H
#define KTUNE_LIBRARY_TUNING_POINTER_TABLES_H

#include "preload/capture/buffers.h"
#include "preload/library/tuning/undecided_launch.h"

#define POINTER_TABLES_NOTE                                                                        \
    "it follows pointers, so a later launch is to be captured with their targets"

/* On any thread. Takes the `pointers` out of the decision, if it has any. */
void pointer_tables_report(struct key_state *key_state, struct decision *decision);

/* The rest are called during a visit to the context, ahead of the launch. This one looks up what
 * has been reported, and gives whether another snapshot would have more. */
bool pointer_tables_learn(const struct undecided_launch *undecided);

/* Makes the targets those that the capture's memory leads to once the stream has done its work. */
int pointer_tables_follow(const struct undecided_launch *undecided, const struct capture *capture,
                          double deadline, struct error *error);

/* Those that can be captured now. Sets `targets_left_out` for others. The caller frees the items.
 */
int pointer_tables_list_targets(const struct undecided_launch *undecided, struct capture *capture,
                                allocation_lookup *lookup, struct ranges *targets,
                                struct error *error);

/* Whether their copies, with those of the rule's buffer lists, could fill the driver's queue. A
 * call that meets a full queue waits for the GPU, whose work may in turn be waiting for this
 * thread. */
bool pointer_tables_are_many(const struct undecided_launch *undecided);

/* For the background: so many copies are queued only in an idle context. */
bool pointer_tables_can_be_queued(const struct undecided_launch *undecided);

#endif

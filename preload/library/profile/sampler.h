/* Times a launch now and then, for objects/kernel_time.h. Results are read at later samples, so no
 * launch waits and no thread is needed. */
#ifndef KTUNE_LIBRARY_PROFILE_SAMPLER_H
#define KTUNE_LIBRARY_PROFILE_SAMPLER_H

#include "preload/library/core/call.h"
#include "preload/library/objects/kernel_time.h"

struct sample;

/* Right before a launch whose turn it is. Null if it cannot be timed. `meaning` lacks the launches
 * and the time. */
struct sample *sampler_start(const struct call *call, struct time_sample meaning);
void sampler_stop(struct sample *sample, const struct call *call, CUresult result);

/* Reads the times that are there, and gives up the other samples of that context, which may be
 * about to end. Null stands for all. */
void sampler_finish(CUcontext context);

#endif

/* Events: marks in a stream that read its virtual clock. */
#ifndef KTUNE_SIM_EVENT_H
#define KTUNE_SIM_EVENT_H

#include <cuda.h>

void sim_event_free_all(CUcontext context);

#endif

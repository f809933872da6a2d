/* Searches a snapshot for words that may lead to memory which it lacks. */
#ifndef KTUNE_TUNER_WORKER_UNCAPTURED_POINTERS_H
#define KTUNE_TUNER_WORKER_UNCAPTURED_POINTERS_H

#include "preload/tuner/worker/sandbox.h"

/* A decision's `pointers`, or null if there are none. The caller releases it. */
json_object *uncaptured_pointers_list(struct sandbox *sandbox);

#endif

/* Tuners that have answered and wait for the next key, and how a tuner is ended. */
#ifndef KTUNE_LIBRARY_TUNING_IDLE_TUNERS_H
#define KTUNE_LIBRARY_TUNING_IDLE_TUNERS_H

#include "policy/base/text.h"
#include "preload/common/channel.h"
#include "preload/cuda/driver.h"

#include <stdatomic.h>
#include <sys/types.h>

/* Outside this file its socket is among those that are closed on fork. */
struct tuner {
    struct channel channel;
    pid_t process;
    CUuuid gpu;
    bool is_yielding; /* It has the lowest priority, so no thread should wait for it. */
    const struct text_list *environment; /* To start it with, or null. */
};

/* Called with close_on_fork_start. */
void idle_tuners_start(void);

/* How long a tuner may wait; 0 if it must end at once. */
double idle_tuners_linger_ms(void);

/* Takes the tuner over. */
void idle_tuners_add(const struct tuner *tuner);

/* Finds one for the tuner's GPU, which may have ended meanwhile. One that is yielding serves
 * only where the tuner is. */
bool idle_tuners_take(struct tuner *tuner);

/* On return it has ended. */
void tuner_stop(const struct tuner *tuner);

/* Counts the times that all were dismissed. */
extern atomic_uint idle_tuners_stop_count;

/* False if none has been waiting since that count was read. */
bool idle_tuners_stop_all(unsigned stop_count);

#endif

/* Tuners that have answered and wait for the next key, and how a tuner is ended. */
#ifndef KTUNE_LIBRARY_STANDBY_H
#define KTUNE_LIBRARY_STANDBY_H

#include "preload/common/channel.h"
#include "preload/common/driver.h"

#include <stdatomic.h>
#include <sys/types.h>

/* Outside this file its socket is among the unforked descriptors. */
struct tuner {
    struct channel channel;
    pid_t process;
    CUuuid gpu;
};

/* Called with unforked_start. */
void standby_start(void);

/* How long a tuner may wait; 0 if it must end at once. */
double standby_linger_ms(void);

/* Takes the tuner over. */
void standby_keep(const struct tuner *tuner);

/* Finds one for the tuner's GPU, which may have ended meanwhile. */
bool standby_take(struct tuner *tuner);

/* On return it has ended. */
void standby_dismiss(const struct tuner *tuner);

/* Counts the times that all were dismissed. */
extern atomic_uint standby_dismissed;

/* False if none has been waiting since that count was read. */
bool standby_dismiss_all(unsigned dismissed);

#endif

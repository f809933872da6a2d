/* The trace's lines for launches. Once there are many, they go through a ring to the trace writer:
 * that spares each launch a system call, and loses nothing when the application is killed. */
#ifndef KTUNE_LIBRARY_EVENTS_TRACE_QUEUE_H
#define KTUNE_LIBRARY_EVENTS_TRACE_QUEUE_H

#include <stddef.h>
#include <sys/types.h>
#include <sys/uio.h>

/* Once, where there is a trace. */
void trace_queue_start(void);

/* As getpid, mostly without asking the system. */
pid_t trace_queue_process(void);

/* The parts make one whole line. */
void trace_queue_put(const struct iovec *parts, size_t count);

#endif

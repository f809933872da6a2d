/* The trace's lines for launches. Once there are many, they go through a spool to a scribe: that
 * spares each launch a system call, and loses nothing when the application is killed. */
#ifndef KTUNE_LIBRARY_BACKLOG_H
#define KTUNE_LIBRARY_BACKLOG_H

#include <sys/types.h>
#include <sys/uio.h>

/* Once, where there is a trace. */
void backlog_start(void);

/* As getpid, mostly without asking the system. */
pid_t backlog_process(void);

/* The parts make one whole line. */
void backlog_put(const struct iovec *parts, size_t count);

#endif

/* Series of `count` launches that run nothing. In each, grid.x counts up from 1 and grid.y is the
 * series' number, from 2 on. */
#ifndef KTUNE_TESTS_TRACING_H
#define KTUNE_TESTS_TRACING_H

#define TRACING_THREADS 4

/* One series, and then a real launch whose result is checked, or a SIGKILL. */
void tracing_then_exit(long count);
void tracing_then_die(long count);

/* One series, early in which the scribe is killed. A new key comes before its last launch. */
void tracing_bereft(long count);

/* One series in a subreaper, which then waits for all its children. */
void tracing_reaping(long count);

/* A series for each of TRACING_THREADS. */
void tracing_threads(long count);

/* One series, then one each in the parent and in a forked child, whose launches the driver
 * refuses and which ends with _exit. */
void tracing_forked(long count);

#endif

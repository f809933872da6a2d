/* Threads that meet new keys together, while others load and unload modules, and fork. */
#ifndef KTUNE_TESTS_RACING_H
#define KTUNE_TESTS_RACING_H

void racing_run(long keys);

/* It goes on until log.txt tells of as many audits as there are keys. */
void racing_run_until_audited(long keys);

/* A tuning begins while another thread is already inside fork. The child is made this long after
 * the key's lock is opened. */
void racing_run_within_fork(long delay_ms);

#endif

/* The process that takes requests and answers each with a decision. It has no CUDA context, so
 * nothing that a candidate does can harm it. */
#ifndef KTUNE_TUNER_SUPERVISOR_SUPERVISOR_H
#define KTUNE_TUNER_SUPERVISOR_SUPERVISOR_H

/* The command REQUEST_COMMAND. */
int supervisor_main(void);

#endif

/* The process that holds a context and runs trials. The supervisor ends it. */
#ifndef KTUNE_TUNER_WORKER_WORKER_H
#define KTUNE_TUNER_WORKER_WORKER_H

/* The command PROTOCOL_COMMAND. */
int worker_main(void);

#endif

/* What the library does at a normal exit, while the driver still works. */
#ifndef KTUNE_LIBRARY_HOOKS_EXIT_H
#define KTUNE_LIBRARY_HOOKS_EXIT_H

/* Around each launch on the slow path. A signal's handler may call `exit` between them, when the
 * thread holds locks, and then nothing is done. */
void exit_enter_launch(void);
void exit_leave_launch(void);

#endif

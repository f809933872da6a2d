/* Warns at exit if another library, such as a profiler's, has kept all launches from the hooks. */
#ifndef KTUNE_LIBRARY_HOOKS_BYPASS_H
#define KTUNE_LIBRARY_HOOKS_BYPASS_H

/* At least once, if any launch has reached a hook. */
void bypass_note_launch(void);

#endif

/* The lock and the lifetime that the records of contexts, modules and kernels share. */
#ifndef KTUNE_LIBRARY_REGISTRY_H
#define KTUNE_LIBRARY_REGISTRY_H

/* Out of memory leaves an element's hh.tbl null, where uthash would exit. */
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

void registry_start(void);

/* Guards the tables and lists of all records. Never held across a call to the driver or loader. */
void registry_lock(void);
void registry_unlock(void);

/* Between these two no record is freed, even if another thread unloads its module. A launch that
 * stays on the fast path goes without: it may not race the unloading of its own kernel. */
void registry_enter(void);
void registry_leave(void);

/* The first member of each record. */
struct remains {
    struct remains *next;
    void (*release)(struct remains *);
};

/* Frees a record that nothing leads to any more, once no thread is inside. The caller is inside
 * and holds the lock. */
void registry_bury(struct remains *record, void (*release)(struct remains *));

#endif

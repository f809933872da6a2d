/* A matched kernel in one context: its function there, and its keys under each of its rules. */
#ifndef KTUNE_LIBRARY_SITE_H
#define KTUNE_LIBRARY_SITE_H

#include "preload/common/binding.h"
#include "preload/library/context.h"
#include "preload/library/kernel.h"
#include "preload/library/ledger.h"
#include "preload/library/memo.h"

struct site {
    _Atomic(CUcontext) handle; /* Null once the context has ended. */
    struct site *next;
    struct original original;
    struct memo memo;
    struct context *context;
    struct kernel *kernel;
    struct ledger *ledgers; /* One for each of the kernel's rules. */
};

struct site *site_add(struct kernel *kernel, CUcontext context);

/* Where a launch of the kernel on this stream runs, or null. */
static inline struct site *site_get(struct kernel *kernel, CUstream stream)
{
    CUcontext context = kernel->context ? kernel->context : context_of_stream(stream);
    if (!context)
        return NULL;
    struct site *site = atomic_load_explicit(&kernel->sites, memory_order_acquire);
    while (site && atomic_load_explicit(&site->handle, memory_order_relaxed) != context)
        site = site->next;
    return site ? site : site_add(kernel, context);
}

/* The site stays in the list, which other threads may be walking. */
void site_forget(struct kernel *kernel, CUcontext context);
void site_free_all(struct kernel *kernel);

#endif

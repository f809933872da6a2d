/* A matched kernel in one context: its function there, and its keys under each of its rules. */
#ifndef KTUNE_LIBRARY_OBJECTS_LOADED_KERNEL_H
#define KTUNE_LIBRARY_OBJECTS_LOADED_KERNEL_H

#include "preload/cache/cache_paths.h"
#include "preload/cuda/variant_launch.h"
#include "preload/library/objects/context.h"
#include "preload/library/objects/kernel.h"
#include "preload/library/objects/key_table.h"
#include "preload/library/objects/launch_cache.h"

struct winner;

struct loaded_kernel {
    _Atomic(CUcontext) handle; /* Null once the context has ended. */
    struct loaded_kernel *next;
    struct original original;
    struct launch_cache cache;
    struct context *context;
    struct kernel *kernel;
    struct key_table *key_tables; /* One for each of the kernel's rules. */
    struct winner *winners;       /* All that it has had. Under the object lock. */
};

struct loaded_kernel *loaded_kernel_add(struct kernel *kernel, CUcontext context);

/* Where a launch of the kernel on this stream runs, or null. */
static inline struct loaded_kernel *loaded_kernel_get(struct kernel *kernel, CUstream stream)
{
    CUcontext context = kernel->context ? kernel->context : context_of_stream(stream);
    if (!context)
        return NULL;
    struct loaded_kernel *loaded = atomic_load_explicit(&kernel->loaded, memory_order_acquire);
    while (loaded && atomic_load_explicit(&loaded->handle, memory_order_relaxed) != context)
        loaded = loaded->next;
    return loaded ? loaded : loaded_kernel_add(kernel, context);
}

/* Fills in what a key's text stands for at a loaded kernel. False if the cache cannot keep that
 * key. */
bool loaded_kernel_cache_key(const struct loaded_kernel *loaded, const struct rule *rule,
                             const char *text, struct cache_key *key);

/* Its winners have been freed. */
void loaded_kernel_free(struct loaded_kernel *loaded);

#endif

#include "preload/library/objects/loaded_kernel.h"

#include "preload/library/core/state.h"

#include <stdlib.h>

static struct pool pool = {.size = sizeof(struct loaded_kernel)};

void loaded_kernel_free(struct loaded_kernel *loaded)
{
    for (size_t i = 0; loaded->key_tables && i < loaded->kernel->rule_count; i++)
        key_table_clear(&loaded->key_tables[i]);
    free(loaded->key_tables);
    launch_cache_clear(&loaded->cache);
    pool_give(&pool, loaded);
}

static bool fill(struct loaded_kernel *loaded, CUcontext context)
{
    const struct kernel *kernel = loaded->kernel;
    struct original *original = &loaded->original;
    loaded->handle = context;
    loaded->context = context_get(context);
    loaded->key_tables = calloc(kernel->rule_count, sizeof *loaded->key_tables);
    if (!loaded->context || !loaded->key_tables)
        return false;
    original->layout = kernel->layout;
    original->device = &loaded->context->limits;
    original->function = kernel->handle;
    if (!kernel->context &&
        driver.kernel_get_function(&original->function, (CUkernel)kernel->handle) != CUDA_SUCCESS)
        return false;
    for (size_t i = 0; i < kernel->rule_count; i++)
        if (!key_table_start(&loaded->key_tables[i], kernel->rules[i]))
            return false;
    launch_cache_start(&loaded->cache, kernel->rules, kernel->rule_count);
    return driver.function_get_module(&original->module, original->function) == CUDA_SUCCESS;
}

static struct loaded_kernel *publish(struct loaded_kernel *loaded)
{
    struct kernel *kernel = loaded->kernel;
    object_lock();
    struct loaded_kernel *found = kernel->loaded;
    while (found && found->handle != loaded->handle)
        found = found->next;
    if (!found) {
        loaded->next = kernel->loaded;
        kernel->loaded = found = loaded;
    }
    object_unlock();
    return found;
}

struct loaded_kernel *loaded_kernel_add(struct kernel *kernel, CUcontext context)
{
    struct context_guard guard;
    if (!context_enter(&guard, context))
        return NULL;
    struct loaded_kernel *found = NULL;
    struct loaded_kernel *loaded = pool_take(&pool);
    if (loaded) {
        loaded->kernel = kernel;
        found = fill(loaded, context) ? publish(loaded) : NULL;
        if (found != loaded)
            loaded_kernel_free(loaded);
    }
    context_leave(&guard);
    return found;
}

bool loaded_kernel_cache_key(const struct loaded_kernel *loaded, const struct rule *rule,
                             const char *text, struct cache_key *key)
{
    *key = (struct cache_key){.gpu = loaded->context->description,
                              .rule = rule,
                              .symbol = loaded->kernel->symbol,
                              .code = module_code(loaded->kernel->module),
                              .key = text};
    if (!key->code)
        return false;
    /* `ktune tune` takes the options out again, to compare the rest with a rule's `code`. */
    key->code ^= settings_hash(&loaded->kernel->module->image.jit_options);
    return text && state_sources(rule, &key->sources);
}

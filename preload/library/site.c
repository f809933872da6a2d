#include "preload/library/site.h"

#include "preload/library/pool.h"

static struct pool pool = {.size = sizeof(struct site)};

static void site_free(struct site *site)
{
    for (size_t i = 0; site->ledgers && i < site->kernel->rule_count; i++)
        ledger_clear(&site->ledgers[i]);
    free(site->ledgers);
    memo_clear(&site->memo);
    pool_give(&pool, site);
}

static bool fill(struct site *site, CUcontext context)
{
    const struct kernel *kernel = site->kernel;
    struct original *original = &site->original;
    site->handle = context;
    site->context = context_get(context);
    site->ledgers = calloc(kernel->rule_count, sizeof *site->ledgers);
    if (!site->context || !site->ledgers)
        return false;
    original->layout = kernel->layout;
    original->device = &site->context->limits;
    original->function = kernel->handle;
    if (!kernel->context &&
        driver.kernel_get_function(&original->function, (CUkernel)kernel->handle) != CUDA_SUCCESS)
        return false;
    for (size_t i = 0; i < kernel->rule_count; i++)
        if (!ledger_start(&site->ledgers[i], kernel->rules[i]))
            return false;
    memo_start(&site->memo, kernel->rules, kernel->rule_count);
    return driver.function_get_module(&original->module, original->function) == CUDA_SUCCESS;
}

static struct site *publish(struct site *site)
{
    struct kernel *kernel = site->kernel;
    registry_lock();
    struct site *found = kernel->sites;
    while (found && found->handle != site->handle)
        found = found->next;
    if (!found) {
        site->next = kernel->sites;
        kernel->sites = found = site;
    }
    registry_unlock();
    return found;
}

struct site *site_add(struct kernel *kernel, CUcontext context)
{
    struct visit visit;
    if (!context_visit(&visit, context))
        return NULL;
    struct site *found = NULL;
    struct site *site = pool_take(&pool);
    if (site) {
        site->kernel = kernel;
        found = fill(site, context) ? publish(site) : NULL;
        if (found != site)
            site_free(site);
    }
    context_leave(&visit);
    return found;
}

void site_forget(struct kernel *kernel, CUcontext context)
{
    for (struct site *site = kernel->sites; site; site = site->next)
        if (site->handle == context)
            site->handle = NULL;
}

void site_free_all(struct kernel *kernel)
{
    for (struct site *site = kernel->sites, *next; site; site = next) {
        next = site->next;
        site_free(site);
    }
}

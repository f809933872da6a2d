/* The kernels that have been launched, and the rules that match each. */
#ifndef KTUNE_LIBRARY_KERNEL_H
#define KTUNE_LIBRARY_KERNEL_H

#include "policy/policy.h"
#include "preload/common/layout.h"
#include "preload/library/module.h"

struct kernel {
    struct remains remains;
    size_t rule_count;
    const struct rule **rules;
    _Atomic(struct site *) sites;
    CUcontext context;     /* A CUfunction's. A CUkernel has none. */
    struct layout *layout; /* Set if a rule matches. */
    CUfunction handle;
    struct module *module;
    char *symbol;
    char *name;
    _Atomic(char *) traced;         /* Its fields in the trace, from their first use on. */
    uint64_t serial;                /* Unlike a handle or an address, it never comes back. */
    const struct rule *passed_over; /* One that matches by name, but not by `code` or `args`. */
    struct kernel *next;            /* In its module. */
    UT_hash_handle hh;
};

/* The index of the rule that takes a launch, or rule_count. */
static inline size_t kernel_find_rule(const struct kernel *kernel, const struct scope *scope)
{
    size_t index = 0;
    while (index < kernel->rule_count && !expression_holds(kernel->rules[index]->when, scope))
        index++;
    return index;
}

/* Finds or makes the record of a CUfunction or CUkernel; null if the driver knows neither. The
 * caller is inside the registry. */
struct kernel *kernel_get(CUfunction handle);

/* Forgets what a module's kernels have in one context, or with none given the kernels altogether.
 * The caller holds the registry's lock. */
void kernel_forget(struct module *module, CUcontext context);

#endif

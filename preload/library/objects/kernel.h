/* The kernels that have been launched, and the rules that match each. */
#ifndef KTUNE_LIBRARY_OBJECTS_KERNEL_H
#define KTUNE_LIBRARY_OBJECTS_KERNEL_H

#include "preload/cuda/launch.h"
#include "preload/library/objects/kernel_time.h"
#include "preload/library/objects/module.h"

struct loaded_kernel;

/* What an automatic rule knows of a kernel's PTX. */
enum examination {
    EXAMINATION_NONE,
    EXAMINATION_PASSED,
    EXAMINATION_FAILED,
};

struct kernel {
    struct retired retired;
    _Atomic(struct kernel_time *) time; /* Null unless its launches are sampled. */
    /* It has only automatic rules and no winner, so only its sampled launches meet the rules. */
    atomic_bool is_passive;
    atomic_int examination;
    size_t rule_count;
    const struct rule **rules;
    _Atomic(struct loaded_kernel *) loaded;
    CUcontext context;               /* A CUfunction's. A CUkernel has none. */
    struct parameter_layout *layout; /* Set if a rule matches. */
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

/* Counts a launch. False if it is to be sampled, and then it may be asked again. */
static inline bool kernel_count_launch(const struct kernel *kernel)
{
    struct kernel_time *time = atomic_load_explicit(&kernel->time, memory_order_acquire);
    return !time || kernel_time_count(time);
}

/* From now on all its launches meet its rules. */
void kernel_activate(struct kernel *kernel);

/* Finds or makes the record of a CUfunction or CUkernel; null if the driver knows neither. The
 * caller has pinned the records. */
struct kernel *kernel_get(CUfunction handle);

/* How often kernel_remove has been called. */
extern atomic_uint kernel_removals;

/* Its handle no longer leads to it. The caller holds the object lock. */
void kernel_remove(struct kernel *kernel);
void kernel_free(struct kernel *kernel);

#endif

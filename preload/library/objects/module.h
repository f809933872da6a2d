/* The application's modules and libraries. Callers have pinned them, without the lock. */
#ifndef KTUNE_LIBRARY_OBJECTS_MODULE_H
#define KTUNE_LIBRARY_OBJECTS_MODULE_H

#include "policy/base/hash_table.h"
#include "policy/base/text.h"
#include "policy/policy.h"
#include "preload/cuda/driver.h"
#include "preload/library/core/object_lock.h"
#include "preload/library/objects/image.h"

#include <stdatomic.h>

struct kernel;

/* A CUmodule or a CUlibrary. A library has no context. */
struct module_handle {
    void *handle;
    CUcontext context;
    bool is_alias; /* A library's CUmodule in one context. */
    struct module *module;
    struct module_handle *next;
    UT_hash_handle hh;
};

struct module {
    struct retired retired;
    struct image image;
    _Atomic uint64_t code;
    atomic_size_t variable_count;
    /* Under the object lock: */
    struct text_list variables; /* Those that the application has looked up. */
    struct kernel *kernels;
    struct module_handle *handles; /* Null once it is forgotten. */
};

/* For lifetime.c, which holds the object lock during these five. */
struct module_handle *module_first_handle(void);
struct module_handle *module_find_handle(void *handle);
struct module *module_add(void *handle, CUcontext context);
bool module_add_handle(struct module_handle wanted);
/* Those of one context, or with none given all. A module without handles is retired. */
void module_drop_handles(struct module *module, CUcontext context);

void module_note_variable(void *handle, const char *name);

/* The module, and the context that this handle belongs to. One whose loading went unseen is added
 * without an image, in the context given. Null when out of memory. */
struct module *module_get(void *handle, CUcontext *context);

/* The handles of all libraries, or of a context's modules, ending with null. The caller frees. */
void **module_list(CUcontext context);

/* The library that a CUkernel belongs to, or null. */
CUlibrary module_library_of(CUkernel kernel);

/* The image's hash, or 0 without one. */
uint64_t module_code(struct module *module);

/* Lists the variables that the rule names or that have been looked up, and gives the module's
 * variable_count at that moment. */
size_t module_variables(struct module *module, const struct rule *rule, struct text_list *list);

#endif

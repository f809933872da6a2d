/* The application's modules and libraries. Callers are inside the registry, without its lock. */
#ifndef KTUNE_LIBRARY_MODULE_H
#define KTUNE_LIBRARY_MODULE_H

#include "policy/policy.h"
#include "preload/common/driver.h"
#include "preload/common/text.h"
#include "preload/library/image.h"
#include "preload/library/registry.h"

#include <stdatomic.h>

struct module {
    struct remains remains;
    struct image image;
    _Atomic uint64_t code;
    atomic_size_t variable_count;
    /* Under the registry's lock: */
    struct text_list variables; /* Those that the application has looked up. */
    struct kernel *kernels;
    struct module_handle *handles; /* Null once it is forgotten. */
};

/* A CUlibrary has no context. Takes the image over, and replaces what had this handle before. */
void module_add(void *handle, CUcontext context, struct image *image);

/* A library's CUmodule in the current context is another handle for it. */
void module_add_alias(CUmodule handle, CUlibrary library);

void module_forget(void *handle);
void module_forget_context(CUcontext context);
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

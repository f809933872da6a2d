#include "preload/library/objects/module.h"

#include <stdlib.h>
#include <utlist.h>

static struct module_handle *handles;

struct module_handle *module_first_handle(void)
{
    return handles;
}

struct module_handle *module_find_handle(void *handle)
{
    struct module_handle *found;
    HASH_FIND_PTR(handles, &handle, found);
    return found;
}

bool module_add_handle(struct module_handle wanted)
{
    struct module_handle *added = malloc(sizeof *added);
    if (!added)
        return false;
    *added = wanted;
    HASH_ADD_PTR(handles, handle, added);
    if (!added->hh.tbl) {
        free(added);
        return false;
    }
    LL_PREPEND(wanted.module->handles, added);
    return true;
}

static void release(struct retired *retired)
{
    struct module *module = (struct module *)retired;
    image_clear(&module->image);
    text_list_clear(&module->variables);
    free(module);
}

void module_drop_handles(struct module *module, CUcontext context)
{
    for (struct module_handle **link = &module->handles; *link;) {
        struct module_handle *handle = *link;
        if (context && handle->context != context) {
            link = &handle->next;
            continue;
        }
        *link = handle->next;
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table holds this handle.
        HASH_DEL(handles, handle);
        free(handle);
    }
    if (!module->handles)
        object_retire(&module->retired, release);
}

struct module *module_add(void *handle, CUcontext context)
{
    struct module *module = calloc(1, sizeof *module);
    if (module && module_add_handle((struct module_handle){
                      .handle = handle, .context = context, .module = module}))
        return module;
    free(module);
    return NULL;
}

void module_note_variable(void *handle, const char *name)
{
    object_lock();
    const struct module_handle *found = module_find_handle(handle);
    if (found && !text_list_has(&found->module->variables, name)) {
        text_list_add(&found->module->variables, strdup(name));
        found->module->variable_count++;
    }
    object_unlock();
}

struct module *module_get(void *handle, CUcontext *context)
{
    object_lock();
    const struct module_handle *found = module_find_handle(handle);
    struct module *module = found ? found->module : module_add(handle, *context);
    if (found)
        *context = found->context;
    object_unlock();
    return module;
}

void **module_list(CUcontext context)
{
    object_lock();
    void **list = calloc((size_t)HASH_COUNT(handles) + 1, sizeof *list);
    size_t count = 0;
    for (const struct module_handle *handle = handles; list && handle; handle = handle->hh.next)
        if (handle->context == context && !handle->is_alias)
            list[count++] = handle->handle;
    object_unlock();
    return list;
}

CUlibrary module_library_of(CUkernel kernel)
{
    CUlibrary library = NULL;
    if (driver.kernel_get_library)
        return driver.kernel_get_library(&library, kernel) == CUDA_SUCCESS ? library : NULL;
    const char *symbol;
    void **libraries =
        driver.kernel_get_name(&symbol, kernel) == CUDA_SUCCESS ? module_list(NULL) : NULL;
    for (size_t i = 0; libraries && libraries[i] && !library; i++) {
        CUkernel found;
        if (driver.library_get_kernel(&found, libraries[i], symbol) == CUDA_SUCCESS &&
            found == kernel)
            library = libraries[i];
    }
    free(libraries);
    return library;
}

uint64_t module_code(struct module *module)
{
    uint64_t hash = module->code ? 0 : image_hash(&module->image);
    if (hash)
        module->code = hash;
    return module->code;
}

size_t module_variables(struct module *module, const struct rule *rule, struct text_list *list)
{
    for (size_t i = 0; i < rule->global_count; i++)
        text_list_add(list, strdup(rule->globals[i]));
    object_lock();
    for (size_t i = 0; i < module->variables.count; i++)
        if (!text_list_has(list, module->variables.items[i]))
            text_list_add(list, strdup(module->variables.items[i]));
    list->failed |= module->variables.failed;
    size_t count = module->variable_count;
    object_unlock();
    return count;
}

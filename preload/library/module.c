#include "preload/library/module.h"

#include "preload/common/hash.h"
#include "preload/library/kernel.h"

struct module_handle {
    void *handle;
    CUcontext context;
    bool is_alias;
    struct module *module;
    struct module_handle *next;
    UT_hash_handle hh;
};

static struct module_handle *handles;

static struct module_handle *find(void *handle)
{
    struct module_handle *found;
    HASH_FIND_PTR(handles, &handle, found);
    return found;
}

static bool add_handle(struct module_handle wanted)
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

static void release(struct remains *remains)
{
    struct module *module = (struct module *)remains;
    image_clear(&module->image);
    text_list_clear(&module->variables);
    free(module);
}

/* Forgets a module's handles and kernels: those of one context, or with none given all. */
static void forget(struct module *module, CUcontext context)
{
    kernel_forget(module, context);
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
        registry_bury(&module->remains, release);
}

static void forget_handle(void *handle)
{
    const struct module_handle *found = find(handle);
    if (found)
        forget(found->module, found->is_alias ? found->context : NULL);
}

static struct module *add(void *handle, CUcontext context)
{
    struct module *module = calloc(1, sizeof *module);
    if (module &&
        add_handle((struct module_handle){.handle = handle, .context = context, .module = module}))
        return module;
    free(module);
    return NULL;
}

void module_add(void *handle, CUcontext context, struct image *image)
{
    registry_lock();
    forget_handle(handle);
    struct module *module = add(handle, context);
    if (module)
        module->image = *image;
    registry_unlock();
    if (!module)
        image_clear(image);
}

void module_add_alias(CUmodule handle, CUlibrary library)
{
    CUcontext context = NULL;
    driver.context_get_current(&context);
    registry_lock();
    const struct module_handle *owner = find(library);
    const struct module_handle *known = find(handle);
    if (context && owner && (!known || known->module != owner->module)) {
        struct module_handle alias = {
            .handle = handle, .context = context, .is_alias = true, .module = owner->module};
        forget_handle(handle);
        add_handle(alias);
    }
    registry_unlock();
}

void module_forget(void *handle)
{
    registry_lock();
    forget_handle(handle);
    registry_unlock();
}

void module_forget_context(CUcontext context)
{
    registry_lock();
    /* Forgetting may remove later handles too, so the walk steps on from the last that stayed. */
    struct module_handle *kept = NULL;
    for (struct module_handle *handle; (handle = kept ? kept->hh.next : handles);) {
        bool stays = handle->context != context;
        if (!stays || !handle->context)
            forget(handle->module, context);
        if (stays)
            kept = handle;
    }
    registry_unlock();
}

void module_note_variable(void *handle, const char *name)
{
    registry_lock();
    const struct module_handle *found = find(handle);
    if (found && !text_list_has(&found->module->variables, name)) {
        text_list_add(&found->module->variables, strdup(name));
        found->module->variable_count++;
    }
    registry_unlock();
}

struct module *module_get(void *handle, CUcontext *context)
{
    registry_lock();
    const struct module_handle *found = find(handle);
    struct module *module = found ? found->module : add(handle, *context);
    if (found)
        *context = found->context;
    registry_unlock();
    return module;
}

void **module_list(CUcontext context)
{
    registry_lock();
    void **list = calloc((size_t)HASH_COUNT(handles) + 1, sizeof *list);
    size_t count = 0;
    for (const struct module_handle *handle = handles; list && handle; handle = handle->hh.next)
        if (handle->context == context && !handle->is_alias)
            list[count++] = handle->handle;
    registry_unlock();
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
    const struct blob *bytes = module->code ? NULL : image_bytes(&module->image);
    if (bytes)
        module->code = hash_bytes(0, bytes->data, bytes->size);
    return module->code;
}

size_t module_variables(struct module *module, const struct rule *rule, struct text_list *list)
{
    for (size_t i = 0; i < rule->global_count; i++)
        text_list_add(list, strdup(rule->globals[i]));
    registry_lock();
    for (size_t i = 0; i < module->variables.count; i++)
        if (!text_list_has(list, module->variables.items[i]))
            text_list_add(list, strdup(module->variables.items[i]));
    list->failed |= module->variables.failed;
    size_t count = module->variable_count;
    registry_unlock();
    return count;
}

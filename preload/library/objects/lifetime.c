#include "preload/library/objects/lifetime.h"

#include "preload/library/objects/winner.h"

static void begin_change(void)
{
    objects_pin();
    object_lock();
}

static void end_change(void)
{
    object_unlock();
    objects_unpin();
}

static void release_kernel(struct retired *retired)
{
    struct kernel *kernel = (struct kernel *)retired;
    for (struct loaded_kernel *loaded; (loaded = kernel->loaded);) {
        kernel->loaded = loaded->next;
        for (struct winner *winner; (winner = loaded->winners);) {
            loaded->winners = winner->next;
            winner_free(winner);
        }
        loaded_kernel_free(loaded);
    }
    kernel_free(kernel);
}

/* Forgets a module's kernels and handles: those of one context, or with none given all. */
static void forget(struct module *module, CUcontext context)
{
    for (struct kernel **link = &module->kernels, *kernel; (kernel = *link);) {
        if (!context || kernel->context == context) {
            *link = kernel->next;
            kernel_remove(kernel);
            object_retire(&kernel->retired, release_kernel);
            continue;
        }
        /* These stay in their list, which other threads may be walking. */
        for (struct loaded_kernel *loaded = kernel->loaded; loaded; loaded = loaded->next)
            if (loaded->handle == context)
                loaded->handle = NULL;
        link = &kernel->next;
    }
    module_drop_handles(module, context);
}

static void forget_handle(void *handle)
{
    const struct module_handle *found = module_find_handle(handle);
    if (found)
        forget(found->module, found->is_alias ? found->context : NULL);
}

void lifetime_module_loaded(void *handle, CUcontext context, struct image *image)
{
    begin_change();
    forget_handle(handle);
    struct module *module = module_add(handle, context);
    if (module)
        module->image = *image;
    end_change();
    if (!module)
        image_clear(image);
}

void lifetime_alias_found(CUmodule handle, CUlibrary library)
{
    CUcontext context = NULL;
    driver.context_get_current(&context);
    begin_change();
    const struct module_handle *owner = module_find_handle(library);
    const struct module_handle *known = module_find_handle(handle);
    if (context && owner && (!known || known->module != owner->module)) {
        struct module_handle alias = {
            .handle = handle, .context = context, .is_alias = true, .module = owner->module};
        forget_handle(handle);
        module_add_handle(alias);
    }
    end_change();
}

void lifetime_module_unloaded(void *handle)
{
    begin_change();
    forget_handle(handle);
    end_change();
}

void lifetime_context_ended(CUcontext context)
{
    begin_change();
    /* Forgetting may remove later handles too, so the walk steps on from the last that stayed. */
    struct module_handle *kept = NULL;
    for (struct module_handle *handle; (handle = kept ? kept->hh.next : module_first_handle());) {
        bool stays = handle->context != context;
        if (!stays || !handle->context)
            forget(handle->module, context);
        if (stays)
            kept = handle;
    }
    context_forget(context);
    end_change();
}

/* The entry points that load and unload code, and those that look into it. */
#include "preload/common/demangle.h"
#include "preload/library/hooks.h"
#include "preload/library/module.h"
#include "preload/library/profile.h"
#include "preload/library/runtime.h"

#include <errno.h>

struct origin {
    const void *code; /* Or null, and the path is set. */
    const char *path;
    bool is_library;
    bool preserved;
};

static void note_load(void *handle, struct origin origin)
{
    if (!runtime_start())
        return;
    int saved_errno = errno;
    demangle_prepare();
    struct image image = {0};
    if (origin.code)
        image_keep(&image, origin.code, origin.preserved);
    else if (origin.path)
        image_keep_file(&image, origin.path);
    CUcontext context = NULL;
    if (!origin.is_library)
        driver.context_get_current(&context);
    registry_enter();
    module_add(handle, context, &image);
    registry_leave();
    if (context)
        profile_note_load();
    errno = saved_errno;
}

static CUresult note_module(CUresult result, CUmodule *module, struct origin origin)
{
    if (result == CUDA_SUCCESS)
        note_load(*module, origin);
    return result;
}

/* Ahead of the driver's call: right after it, another thread may get the same handle. */
static void note_unload(void *handle)
{
    if (!runtime_start())
        return;
    registry_enter();
    module_forget(handle);
    registry_leave();
}

static CUresult note_variable(CUresult result, void *handle, const char *name)
{
    if (result == CUDA_SUCCESS && runtime_start() && runtime.policy)
        module_note_variable(handle, name);
    return result;
}

static void note_alias(CUmodule module, CUlibrary library)
{
    registry_enter();
    module_add_alias(module, library);
    registry_leave();
}

CUresult hook_module_load(CUmodule *module, const char *path)
{
    return note_module(HOOKS_FORWARD(module_load, module, path), module,
                       (struct origin){.path = path});
}

CUresult hook_module_load_data(CUmodule *module, const void *code)
{
    return note_module(HOOKS_FORWARD(module_load_data, module, code), module,
                       (struct origin){.code = code});
}

CUresult hook_module_load_data_ex(CUmodule *module, const void *code, unsigned count,
                                  CUjit_option *options, void **values)
{
    return note_module(HOOKS_FORWARD(module_load_data_ex, module, code, count, options, values),
                       module, (struct origin){.code = code});
}

CUresult hook_module_load_fat_binary(CUmodule *module, const void *code)
{
    return note_module(HOOKS_FORWARD(module_load_fat_binary, module, code), module,
                       (struct origin){.code = code});
}

CUresult hook_library_load_data(CUlibrary *library, const void *code, CUjit_option *jit_options,
                                void **jit_values, unsigned jit_count, CUlibraryOption *options,
                                void **values, unsigned count)
{
    CUresult result = HOOKS_FORWARD(library_load_data, library, code, jit_options, jit_values,
                                    jit_count, options, values, count);
    if (result != CUDA_SUCCESS)
        return result;
    struct origin origin = {.code = code, .is_library = true};
    for (unsigned i = 0; i < count; i++)
        origin.preserved |= options[i] == CU_LIBRARY_BINARY_IS_PRESERVED && values && values[i];
    note_load(*library, origin);
    return result;
}

CUresult hook_library_load_from_file(CUlibrary *library, const char *path,
                                     CUjit_option *jit_options, void **jit_values,
                                     unsigned jit_count, CUlibraryOption *options, void **values,
                                     unsigned count)
{
    CUresult result = HOOKS_FORWARD(library_load_from_file, library, path, jit_options, jit_values,
                                    jit_count, options, values, count);
    if (result == CUDA_SUCCESS)
        note_load(*library, (struct origin){.path = path, .is_library = true});
    return result;
}

CUresult hook_module_unload(CUmodule module)
{
    note_unload(module);
    return HOOKS_FORWARD(module_unload, module);
}

CUresult hook_library_unload(CUlibrary library)
{
    note_unload(library);
    return HOOKS_FORWARD(library_unload, library);
}

CUresult hook_module_get_global(CUdeviceptr *address, size_t *size, CUmodule module,
                                const char *name)
{
    return note_variable(HOOKS_FORWARD(module_get_global, address, size, module, name), module,
                         name);
}

CUresult hook_library_get_global(CUdeviceptr *address, size_t *size, CUlibrary library,
                                 const char *name)
{
    return note_variable(HOOKS_FORWARD(library_get_global, address, size, library, name), library,
                         name);
}

CUresult hook_library_get_managed(CUdeviceptr *address, size_t *size, CUlibrary library,
                                  const char *name)
{
    return note_variable(HOOKS_FORWARD(library_get_managed, address, size, library, name), library,
                         name);
}

CUresult hook_library_get_module(CUmodule *module, CUlibrary library)
{
    CUresult result = HOOKS_FORWARD(library_get_module, module, library);
    if (result == CUDA_SUCCESS && runtime_start())
        note_alias(*module, library);
    return result;
}

CUresult hook_kernel_get_function(CUfunction *function, CUkernel kernel)
{
    CUresult result = HOOKS_FORWARD(kernel_get_function, function, kernel);
    CUmodule module;
    if (result == CUDA_SUCCESS && runtime_start() &&
        driver.function_get_module(&module, *function) == CUDA_SUCCESS) {
        note_alias(module, module_library_of(kernel));
        profile_note_load();
    }
    return result;
}

/* The entry points that load and unload code, and those that look into it. */
#include "preload/library/objects/module.h"
#include "preload/library/core/real_driver.h"
#include "preload/library/core/state.h"
#include "preload/library/hooks/startup.h"
#include "preload/library/hooks/table.h"
#include "preload/library/objects/lifetime.h"
#include "preload/library/profile/profile.h"

#include <errno.h>

struct origin {
    const void *code; /* Or null, and the path is set. */
    const char *path;
    const void *caller;
    bool is_library;
    bool preserved;
    struct settings jit_options;
    bool has_unknown_option;
};

/* Ahead of the driver's call, which writes over some of the values. */
static void read_jit_options(struct origin *origin, unsigned count, const CUjit_option *options,
                             void *const *values)
{
    origin->has_unknown_option =
        !settings_read_jit_options(&origin->jit_options, count, options, values);
}

static void note_load(void *handle, struct origin origin)
{
    if (!startup_ensure())
        return;
    int saved_errno = errno;
    struct image image = {0};
    if (origin.code)
        image_keep(&image, origin.code, origin.preserved);
    else if (origin.path)
        image_keep_file(&image, origin.path);
    image.loader = origin.caller;
    image_keep_jit_options(&image, &origin.jit_options, !origin.has_unknown_option);
    CUcontext context = NULL;
    if (!origin.is_library)
        driver.context_get_current(&context);
    lifetime_module_loaded(handle, context, &image);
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
    if (startup_ensure())
        lifetime_module_unloaded(handle);
}

static CUresult note_variable(CUresult result, void *handle, const char *name)
{
    if (result == CUDA_SUCCESS && startup_ensure() && process_state.policy)
        module_note_variable(handle, name);
    return result;
}

CUresult hook_module_load(CUmodule *module, const char *path)
{
    return note_module(REAL_DRIVER_CALL(module_load, module, path), module,
                       (struct origin){.path = path, .caller = __builtin_return_address(0)});
}

CUresult hook_module_load_data(CUmodule *module, const void *code)
{
    return note_module(REAL_DRIVER_CALL(module_load_data, module, code), module,
                       (struct origin){.code = code, .caller = __builtin_return_address(0)});
}

CUresult hook_module_load_data_ex(CUmodule *module, const void *code, unsigned count,
                                  CUjit_option *options, void **values)
{
    struct origin origin = {.code = code, .caller = __builtin_return_address(0)};
    read_jit_options(&origin, count, options, values);
    return note_module(REAL_DRIVER_CALL(module_load_data_ex, module, code, count, options, values),
                       module, origin);
}

CUresult hook_module_load_fat_binary(CUmodule *module, const void *code)
{
    return note_module(REAL_DRIVER_CALL(module_load_fat_binary, module, code), module,
                       (struct origin){.code = code, .caller = __builtin_return_address(0)});
}

CUresult hook_library_load_data(CUlibrary *library, const void *code, CUjit_option *jit_options,
                                void **jit_values, unsigned jit_count, CUlibraryOption *options,
                                void **values, unsigned count)
{
    struct origin origin = {
        .code = code, .caller = __builtin_return_address(0), .is_library = true};
    read_jit_options(&origin, jit_count, jit_options, jit_values);
    CUresult result = REAL_DRIVER_CALL(library_load_data, library, code, jit_options, jit_values,
                                       jit_count, options, values, count);
    if (result != CUDA_SUCCESS)
        return result;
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
    struct origin origin = {
        .path = path, .caller = __builtin_return_address(0), .is_library = true};
    read_jit_options(&origin, jit_count, jit_options, jit_values);
    CUresult result = REAL_DRIVER_CALL(library_load_from_file, library, path, jit_options,
                                       jit_values, jit_count, options, values, count);
    if (result == CUDA_SUCCESS)
        note_load(*library, origin);
    return result;
}

CUresult hook_module_unload(CUmodule module)
{
    note_unload(module);
    return REAL_DRIVER_CALL(module_unload, module);
}

CUresult hook_library_unload(CUlibrary library)
{
    note_unload(library);
    return REAL_DRIVER_CALL(library_unload, library);
}

CUresult hook_module_get_global(CUdeviceptr *address, size_t *size, CUmodule module,
                                const char *name)
{
    return note_variable(REAL_DRIVER_CALL(module_get_global, address, size, module, name), module,
                         name);
}

CUresult hook_library_get_global(CUdeviceptr *address, size_t *size, CUlibrary library,
                                 const char *name)
{
    return note_variable(REAL_DRIVER_CALL(library_get_global, address, size, library, name),
                         library, name);
}

CUresult hook_library_get_managed(CUdeviceptr *address, size_t *size, CUlibrary library,
                                  const char *name)
{
    return note_variable(REAL_DRIVER_CALL(library_get_managed, address, size, library, name),
                         library, name);
}

CUresult hook_library_get_module(CUmodule *module, CUlibrary library)
{
    CUresult result = REAL_DRIVER_CALL(library_get_module, module, library);
    if (result == CUDA_SUCCESS && startup_ensure())
        lifetime_alias_found(*module, library);
    return result;
}

CUresult hook_kernel_get_function(CUfunction *function, CUkernel kernel)
{
    CUresult result = REAL_DRIVER_CALL(kernel_get_function, function, kernel);
    CUmodule module;
    if (result == CUDA_SUCCESS && startup_ensure() &&
        driver.function_get_module(&module, *function) == CUDA_SUCCESS) {
        lifetime_alias_found(module, module_library_of(kernel));
        profile_note_load();
    }
    return result;
}

#include "tests/sim/driver/library.h"

#include "tests/sim/driver/context.h"
#include "tests/sim/driver/device.h"
#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/image.h"
#include "tests/sim/driver/module.h"
#include "tests/sim/driver/pool.h"
#include "tests/sim/driver/stream.h"

#include <stdlib.h>

struct CUlib_st {
    struct elf_file object;
    /* Never runs: it answers questions that need no context. */
    struct sim_program program;
    /* In the order of the program's kernels. */
    CUkernel *kernels;
};

struct CUkern_st {
    CUlibrary library;
    const struct sim_kernel *code;
    struct sim_attributes attributes[SIM_MAX_DEVICES];
};

SIM_POOL(libraries, struct CUlib_st, 1024);
SIM_POOL(kernels, struct CUkern_st, 16384);

static void free_library(CUlibrary library)
{
    for (CUkernel *kernel = library->kernels; kernel && *kernel; kernel++)
        sim_pool_give_back(&kernels, *kernel);
    free(library->kernels);
    sim_program_unload(&library->program);
    free(library->object.bytes);
    sim_pool_give_back(&libraries, library);
}

static CUresult add_kernels(CUlibrary library)
{
    library->kernels = calloc(library->program.kernel_count + 1, sizeof *library->kernels);
    if (!library->kernels)
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < library->program.kernel_count; i++) {
        CUkernel kernel = library->kernels[i] = sim_pool_take(&kernels);
        if (!kernel)
            return CUDA_ERROR_OUT_OF_MEMORY;
        kernel->library = library;
        kernel->code = &library->program.kernels[i];
    }
    return CUDA_SUCCESS;
}

struct jit_request {
    unsigned count;
    const CUjit_option *options;
    void *const *values;
};

static void compile_kernels(CUlibrary library, struct jit_request jit)
{
    for (CUkernel *kernel = library->kernels; *kernel; kernel++)
        for (size_t device = 0; device < SIM_MAX_DEVICES; device++)
            sim_attributes_compile(&(*kernel)->attributes[device], (*kernel)->code, jit.count,
                                   jit.options, jit.values);
}

static CUresult new_library(CUlibrary *out, const void *source, bool is_path,
                            struct jit_request jit)
{
    if (!out)
        return CUDA_ERROR_INVALID_VALUE;
    struct elf_file object;
    CUresult result =
        is_path ? sim_image_from_file(&object, source) : sim_image_from_memory(&object, source);
    if (result)
        return result;
    CUlibrary library = sim_pool_take(&libraries);
    if (!library) {
        free(object.bytes);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    library->object = object;
    result = sim_program_load(&library->program, &object);
    if (!result)
        result = add_kernels(library);
    if (!result && (is_path ? sim_image_file_is_ptx(source) : sim_image_is_ptx(source)))
        compile_kernels(library, jit);
    if (result)
        free_library(library);
    else
        *out = library;
    return result;
}

static bool is_list(const void *options, void **values, unsigned count)
{
    return !count || (options && values);
}

CUresult sim_library_load(CUlibrary *library, const void *image, CUjit_option *jit_options,
                          void **jit_values, unsigned jit_count, CUlibraryOption *options,
                          void **values, unsigned count)
{
    bool valid = is_list(jit_options, jit_values, jit_count) && is_list(options, values, count);
    struct jit_request jit = {jit_count, jit_options, jit_values};
    return valid ? new_library(library, image, false, jit) : CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_library_load_file(CUlibrary *library, const char *path, CUjit_option *jit_options,
                               void **jit_values, unsigned jit_count, CUlibraryOption *options,
                               void **values, unsigned count)
{
    bool valid = is_list(jit_options, jit_values, jit_count) && is_list(options, values, count);
    struct jit_request jit = {jit_count, jit_options, jit_values};
    return valid ? new_library(library, path, true, jit) : CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_library_unload(CUlibrary library)
{
    while (sim_pool_holds(&libraries, library)) {
        CUmodule module = sim_module_of_library(library, NULL);
        if (!module) {
            free_library(library);
            return CUDA_SUCCESS;
        }
        CUcontext context = module->context;
        sim_stream_wait_for_all(context);
        if ((module = sim_module_of_library(library, context)))
            sim_module_free(module);
    }
    return CUDA_ERROR_INVALID_HANDLE;
}

static void adopt(CUlibrary library, CUmodule module)
{
    module->library = library;
    for (size_t i = 0; i < library->program.kernel_count; i++)
        module->functions[i]->inherited = &library->kernels[i]->attributes[module->context->device];
}

static CUresult module_in(CUmodule *module, CUlibrary library, CUcontext context)
{
    /* The wait lets other threads in, which may load or unload the library. */
    for (bool waited = false; sim_pool_holds(&libraries, library); waited = true) {
        if ((*module = sim_module_of_library(library, context)))
            return CUDA_SUCCESS;
        if (waited) {
            CUresult result = sim_module_new(module, context, &library->object);
            if (!result)
                adopt(library, *module);
            return result;
        }
        CUresult result = sim_stream_wait_to_load(context);
        if (result)
            return result;
    }
    return CUDA_ERROR_INVALID_HANDLE;
}

CUresult sim_library_module(CUmodule *module, CUlibrary library)
{
    return module ? module_in(module, library, sim_context_current()) : CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_library_kernel(CUkernel *kernel, CUlibrary library, const char *name)
{
    if (!kernel || !name)
        return CUDA_ERROR_INVALID_VALUE;
    if (!sim_pool_holds(&libraries, library))
        return CUDA_ERROR_INVALID_HANDLE;
    const struct sim_kernel *code = sim_program_kernel(&library->program, name);
    if (!code)
        return CUDA_ERROR_NOT_FOUND;
    *kernel = library->kernels[code - library->program.kernels];
    return CUDA_SUCCESS;
}

CUresult sim_library_global(CUdeviceptr *address, size_t *size, CUlibrary library, const char *name)
{
    CUmodule module;
    CUresult result = sim_library_module(&module, library);
    return result ? result : sim_module_global(address, size, module, name);
}

CUresult sim_library_managed(CUdeviceptr *address, size_t *size, CUlibrary library,
                             const char *name)
{
    CUresult result = sim_library_global(address, size, library, name);
    if (!result && !sim_program_variable(&library->program, name)->managed)
        return CUDA_ERROR_NOT_FOUND;
    return result;
}

CUresult sim_library_resolve(CUfunction *function, CUcontext context)
{
    CUkernel kernel = (CUkernel)*function;
    if (sim_pool_holds(&kernels, kernel)) {
        CUmodule module;
        CUresult result = module_in(&module, kernel->library, context);
        if (result)
            return result;
        *function = module->functions[kernel->code - kernel->library->program.kernels];
    }
    if (!sim_function_exists(*function) || (*function)->module->context != context)
        return CUDA_ERROR_INVALID_HANDLE;
    return sim_function_load(*function);
}

CUkernel sim_library_kernel_of(CUfunction function)
{
    CUmodule module = function->module;
    return module->library ? module->library->kernels[function->code - module->program.kernels]
                           : NULL;
}

static CUresult check_kernel(CUkernel kernel, bool arguments_are_valid)
{
    if (!sim_pool_holds(&kernels, kernel))
        return CUDA_ERROR_INVALID_HANDLE;
    return arguments_are_valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_kernel_function(CUfunction *function, CUkernel kernel)
{
    CUresult result = check_kernel(kernel, function);
    if (result)
        return result;
    *function = (CUfunction)kernel;
    return sim_library_resolve(function, sim_context_current());
}

CUresult sim_kernel_name(const char **name, CUkernel kernel)
{
    CUresult result = check_kernel(kernel, name);
    if (!result)
        *name = kernel->code->name;
    return result;
}

CUresult sim_kernel_library(CUlibrary *library, CUkernel kernel)
{
    CUresult result = check_kernel(kernel, library);
    if (!result)
        *library = kernel->library;
    return result;
}

CUresult sim_kernel_parameter(CUkernel kernel, size_t index, size_t *offset, size_t *size)
{
    CUresult result = check_kernel(kernel, true);
    return result ? result : sim_attributes_parameter(kernel->code, index, offset, size);
}

CUresult sim_kernel_attribute(int *value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice device)
{
    CUresult result = check_kernel(kernel, sim_device_exists(device));
    if (result)
        return result;
    return sim_attributes_get(&kernel->attributes[device], kernel->code, attribute, value);
}

CUresult sim_kernel_set_attribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                                  CUdevice device)
{
    CUresult result = check_kernel(kernel, sim_device_exists(device));
    if (result)
        return result;
    return sim_attributes_set(&kernel->attributes[device], kernel->code, attribute, value);
}

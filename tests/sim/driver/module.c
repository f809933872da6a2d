#include "tests/sim/driver/module.h"

#include "tests/sim/driver/context.h"
#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/image.h"
#include "tests/sim/driver/memory.h"
#include "tests/sim/driver/pool.h"
#include "tests/sim/driver/settings.h"
#include "tests/sim/driver/stream.h"

#include <stdlib.h>
#include <sys/mman.h>

SIM_POOL(modules, struct CUmod_st, 4096);
SIM_POOL(functions, struct CUfunc_st, 16384);

static bool add_functions(CUmodule module)
{
    module->functions = calloc(module->program.kernel_count + 1, sizeof *module->functions);
    for (size_t i = 0; module->functions && i < module->program.kernel_count; i++) {
        module->functions[i] = sim_pool_take(&functions);
        if (!module->functions[i])
            return false;
        *module->functions[i] = (struct CUfunc_st){.module = module,
                                                   .code = &module->program.kernels[i],
                                                   .loaded = sim_settings()->eager_loading};
    }
    return module->functions != NULL;
}

static bool add_variables(CUmodule module)
{
    for (size_t i = 0; i < module->program.variable_count; i++) {
        const struct sim_variable *variable = &module->program.variables[i];
        if (!sim_memory_add((struct sim_allocation){
                .span = {.start = variable->address, .size = variable->size},
                .kind = variable->managed ? SIM_MEMORY_MANAGED : SIM_MEMORY_VARIABLE,
                .device = module->context->device,
                .context = module->context,
                .protection = PROT_READ | PROT_WRITE}))
            return false;
    }
    return true;
}

CUresult sim_module_new(CUmodule *out, CUcontext context, const struct elf_file *object)
{
    CUmodule module = sim_pool_take(&modules);
    if (!module)
        return CUDA_ERROR_OUT_OF_MEMORY;
    module->context = context;
    CUresult result = sim_program_load(&module->program, object);
    if (!result && !(add_functions(module) && add_variables(module)))
        result = CUDA_ERROR_OUT_OF_MEMORY;
    if (result)
        sim_module_free(module);
    else
        *out = module;
    return result;
}

void sim_module_free(CUmodule module)
{
    for (size_t i = 0; i < module->program.variable_count; i++) {
        struct sim_allocation *variable = sim_memory_find(module->program.variables[i].address);
        if (variable)
            sim_memory_remove(variable);
    }
    for (CUfunction *function = module->functions; function && *function; function++)
        sim_pool_give_back(&functions, *function);
    free(module->functions);
    sim_program_unload(&module->program);
    sim_pool_give_back(&modules, module);
}

void sim_module_free_all(CUcontext context)
{
    for (CUmodule module = NULL; (module = sim_pool_next(&modules, module));)
        if (module->context == context)
            sim_module_free(module);
}

CUmodule sim_module_of_library(CUlibrary library, CUcontext context)
{
    for (CUmodule module = NULL; (module = sim_pool_next(&modules, module));)
        if (module->library == library && (!context || module->context == context))
            return module;
    return NULL;
}

static CUresult load_and_free(CUmodule *module, struct elf_file object)
{
    CUcontext context = sim_context_current();
    CUresult result = module ? sim_stream_wait_to_load(context) : CUDA_ERROR_INVALID_VALUE;
    if (!result)
        result = sim_module_new(module, context, &object);
    free(object.bytes);
    return result;
}

CUresult sim_module_load(CUmodule *module, const void *image)
{
    struct elf_file object;
    CUresult result = sim_image_from_memory(&object, image);
    return result ? result : load_and_free(module, object);
}

CUresult sim_module_load_file(CUmodule *module, const char *path)
{
    struct elf_file object;
    CUresult result = sim_image_from_file(&object, path);
    return result ? result : load_and_free(module, object);
}

CUresult sim_module_load_with_options(CUmodule *module, const void *image, unsigned count,
                                      CUjit_option *options, void **values)
{
    if (count && (!options || !values))
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < count; i++)
        if ((options[i] == CU_JIT_INFO_LOG_BUFFER || options[i] == CU_JIT_ERROR_LOG_BUFFER) &&
            values[i])
            *(char *)values[i] = '\0';
    CUresult result = sim_module_load(module, image);
    for (size_t i = 0; !result && sim_image_is_ptx(image) && (*module)->functions[i]; i++) {
        CUfunction function = (*module)->functions[i];
        sim_attributes_compile(&function->attributes, function->code, count, options, values);
    }
    return result;
}

static CUresult check_module(CUmodule module, bool arguments_are_valid)
{
    if (!arguments_are_valid)
        return CUDA_ERROR_INVALID_VALUE;
    return sim_pool_holds(&modules, module) ? sim_context_status(module->context)
                                            : CUDA_ERROR_INVALID_HANDLE;
}

CUresult sim_module_unload(CUmodule module)
{
    CUresult result = check_module(module, true);
    if (result)
        return result;
    if (module->library)
        return CUDA_ERROR_NOT_PERMITTED;
    sim_stream_wait_for_all(module->context);
    result = check_module(module, true);
    if (!result)
        sim_module_free(module);
    return result;
}

CUresult sim_module_function(CUfunction *function, CUmodule module, const char *name)
{
    CUresult result = check_module(module, function && name);
    if (result)
        return result;
    const struct sim_kernel *code = sim_program_kernel(&module->program, name);
    if (!code)
        return CUDA_ERROR_NOT_FOUND;
    *function = module->functions[code - module->program.kernels];
    return sim_function_load(*function);
}

CUresult sim_module_global(CUdeviceptr *address, size_t *size, CUmodule module, const char *name)
{
    CUresult result = check_module(module, name && (address || size));
    if (result)
        return result;
    const struct sim_variable *variable = sim_program_variable(&module->program, name);
    return variable ? sim_pointer_range(address, size, variable->address) : CUDA_ERROR_NOT_FOUND;
}

CUresult sim_module_function_count(unsigned *count, CUmodule module)
{
    CUresult result = check_module(module, count);
    if (!result)
        *count = (unsigned)module->program.kernel_count;
    return result;
}

CUresult sim_module_functions(CUfunction *out, unsigned count, CUmodule module)
{
    CUresult result = check_module(module, out);
    for (size_t i = 0; !result && i < count && i < module->program.kernel_count; i++)
        out[i] = module->functions[i];
    return result;
}

bool sim_function_exists(CUfunction function)
{
    return sim_pool_holds(&functions, function);
}

static CUresult check_function(CUfunction function, bool arguments_are_valid)
{
    if (!sim_function_exists(function))
        return CUDA_ERROR_INVALID_HANDLE;
    return arguments_are_valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_function_is_loaded(CUfunctionLoadingState *state, CUfunction function)
{
    CUresult result = check_function(function, state);
    if (!result)
        *state = function->loaded ? CU_FUNCTION_LOADING_STATE_LOADED
                                  : CU_FUNCTION_LOADING_STATE_UNLOADED;
    return result;
}

CUresult sim_function_load(CUfunction function)
{
    CUresult result = check_function(function, true);
    if (result || function->loaded)
        return result;
    result = sim_stream_wait_to_load(function->module->context);
    function->loaded = true;
    return result;
}

CUresult sim_function_name(const char **name, CUfunction function)
{
    CUresult result = check_function(function, name);
    if (!result)
        *name = function->code->name;
    return result;
}

CUresult sim_function_module(CUmodule *module, CUfunction function)
{
    CUresult result = check_function(function, module);
    if (!result)
        *module = function->module;
    return result;
}

CUresult sim_function_parameter(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    CUresult result = check_function(function, true);
    return result ? result : sim_attributes_parameter(function->code, index, offset, size);
}

CUresult sim_function_attribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    CUresult result = check_function(function, attribute < CU_FUNC_ATTRIBUTE_MAX);
    if (result)
        return result;
    bool inherits = function->inherited && !function->attributes.is_set[attribute];
    return sim_attributes_get(inherits ? function->inherited : &function->attributes,
                              function->code, attribute, value);
}

CUresult sim_function_set_attribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    CUresult result = check_function(function, true);
    return result ? result
                  : sim_attributes_set(&function->attributes, function->code, attribute, value);
}

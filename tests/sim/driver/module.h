/* Modules and functions: code as one context has loaded it. */
#ifndef KTUNE_SIM_MODULE_H
#define KTUNE_SIM_MODULE_H

#include "tests/sim/driver/attributes.h"
#include "tests/sim/driver/program.h"

struct CUmod_st {
    CUcontext context;
    /* NULL unless this is a library's module in that context. */
    CUlibrary library;
    struct sim_program program;
    /* In the order of the program's kernels. */
    CUfunction *functions;
};

struct CUfunc_st {
    CUmodule module;
    const struct sim_kernel *code;
    struct sim_attributes attributes;
    /* Those of the kernel behind it, which count wherever the function has set none. */
    const struct sim_attributes *inherited;
    bool loaded;
};

/* Neither of these waits for running kernels. */
CUresult sim_module_new(CUmodule *out, CUcontext context, const struct elf_file *object);
void sim_module_free(CUmodule module);

void sim_module_free_all(CUcontext context);
/* The library's module in that context, or in any if that is NULL. */
CUmodule sim_module_of_library(CUlibrary library, CUcontext context);
bool sim_function_exists(CUfunction function);

#endif

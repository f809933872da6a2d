/* Loads a host build of device code. Unlike dlopen, this gives every load its own variables, puts
 * them at device addresses, and leaves thread-local storage to stand for shared memory. */
#ifndef KTUNE_SIM_PROGRAM_H
#define KTUNE_SIM_PROGRAM_H

#include "tests/sim/driver/space.h"
#include "tests/sim/elf_file.h"
#include "tests/sim/shim/sim_abi.h"

struct sim_variable {
    char *name;
    CUdeviceptr address;
    size_t size;
    bool managed;
};

struct sim_program {
    struct sim_span span;
    const struct sim_kernel *kernels;
    size_t kernel_count;
    struct sim_variable *variables;
    size_t variable_count;
    size_t shared_size;
};

/* The program must not move while it is loaded. A failed load leaves it empty. */
CUresult sim_program_load(struct sim_program *program, const struct elf_file *object);
void sim_program_unload(struct sim_program *program);

/* NULL for a name that is not there. */
const struct sim_kernel *sim_program_kernel(const struct sim_program *program, const char *name);
const struct sim_variable *sim_program_variable(const struct sim_program *program,
                                                const char *name);

#endif

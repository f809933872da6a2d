/* Writes the C++ that lists a source's kernels for the driver, from its surveyed object file. */
#ifndef KTUNE_SIM_TABLE_H
#define KTUNE_SIM_TABLE_H

#include "tests/sim/elf_file.h"

#include <stdio.h>

/* The alignment that marks a kernel's section in the survey. */
#define TABLE_KERNEL_ALIGNMENT 4096
/* Named as nvcc names its own tables, since it is no variable of the program. */
#define TABLE_SYMBOL "__nv_sim_kernels"

/* False, with a message on stderr, for a kernel that a GPU could not run either. */
bool table_write(FILE *out, const struct elf_file *survey);

#endif

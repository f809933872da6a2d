/* What a cubin records of the PTX that it was made from. */
#ifndef KTUNE_FATBIN_CUBIN_H
#define KTUNE_FATBIN_CUBIN_H

#include "preload/fatbin/span.h"

#include <elf.h>

struct cubin {
    struct span file;
    Elf64_Ehdr header;
    struct span sections; /* Their headers. */
    struct span names;
};

/* False unless it is a whole 64-bit ELF file. */
bool cubin_open(struct cubin *cubin, struct span file);

/* The 80 of a cubin that was made from compute_80, whatever GPU it is for. 0 if it does not say. */
unsigned cubin_virtual_architecture(const struct cubin *cubin);

/* The PTX that -lineinfo stores, with a zero byte in place of each newline. A linked cubin has a
 * text for each object. `position` starts at 0. False after the last. */
bool cubin_next_ptx(const struct cubin *cubin, size_t *position, struct span *text);

/* The command line of ptxas, which is empty before CUDA 13 on most GPUs. False if the cubin was
 * linked from objects whose command lines differ. */
bool cubin_options(const struct cubin *cubin, struct span *options);

#endif

/* Loads and runs kernels on a GPU or on the simulation, through the driver API. */
#ifndef KTUNE_DIFFERENTIAL_DEVICE_H
#define KTUNE_DIFFERENTIAL_DEVICE_H

#include "policy/base/error.h"
#include "policy/base/file.h"
#include "tests/differential/input.h"

#include <cuda.h>

/* What a launch leaves behind. */
struct outcome {
    unsigned char *memory; /* In the order of the input's. */
    uint64_t printed;      /* A hash of the lines, whatever their order. */
};

struct device {
    bool is_absent; /* Why device_open failed. */
    bool is_simulated;
    int architecture;
    uint64_t heap;
    unsigned char *input_memory;
    struct outcome expected, actual;
};

/* Each function that gives an int gives 0 or -1. After a fault, every later call fails. */

/* Takes standard output over, where kernels print. */
int device_open(struct device *device, struct error *error);

int device_load(const struct blob *image, CUmodule *module, struct error *error);
void device_unload(CUmodule module);
int device_function(CUmodule module, const char *symbol, CUfunction *function, struct error *error);
int device_variable(CUmodule module, const char *symbol, uint64_t *address, struct error *error);

struct device_launch {
    CUfunction function;
    struct shape shape;
    void **arguments;
};

/* Sets all of the input's memory, launches, and reads that memory back. */
int device_run(const struct device_launch *launch, const struct input *input,
               struct outcome *outcome, struct error *error);

#endif

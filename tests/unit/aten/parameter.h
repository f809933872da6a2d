/* The bytes of the parameters of ATen's kernels. */
#ifndef KTUNE_TESTS_ATEN_PARAMETER_H
#define KTUNE_TESTS_ATEN_PARAMETER_H

#include "tests/unit/aten/replace.h"
#include "tests/unit/aten/tensor.h"

/* Parameters are built member by member. What ATen leaves unset is random. */
struct parameter {
    _Alignas(8) unsigned char bytes[4096];
    size_t size;
};

void parameter_put(struct parameter *parameter, const void *value, size_t size, size_t alignment);
void parameter_put_word(struct parameter *parameter, unsigned word);
void parameter_put_pointer(struct parameter *parameter, const struct tensor *tensor);
void parameter_put_unset(struct parameter *parameter, int count, size_t size);
struct aten_launch parameter_launch(const char *name, struct parameter *parameters,
                                    unsigned grid_y);

#endif

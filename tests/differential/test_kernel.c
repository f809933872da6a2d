#include "tests/differential/test_kernel.h"

#include "policy/base/base.h"

#include <assert.h>
#include <stdlib.h>

const struct type_facts types[TYPE_COUNT] = {
    [TYPE_U8] = {"unsigned char", 1},
    [TYPE_S8] = {"signed char", 1},
    [TYPE_U16] = {"unsigned short", 2},
    [TYPE_S16] = {"short", 2},
    [TYPE_U32] = {"unsigned", 4},
    [TYPE_S32] = {"int", 4},
    [TYPE_U64] = {"unsigned long long", 8},
    [TYPE_S64] = {"long long", 8},
    [TYPE_F32] = {"float", 4},
    [TYPE_F64] = {"double", 8},
    [TYPE_U32X2] = {"uint2", 8},
    [TYPE_U32X4] = {"uint4", 16},
};

unsigned test_kernel_add_buffer(struct test_kernel *kernel, struct buffer buffer)
{
    assert(kernel->buffer_count < MOST_BUFFERS);
    kernel->buffers[kernel->buffer_count] = buffer;
    return kernel->buffer_count++;
}

unsigned test_kernel_add_field(struct test_kernel *kernel, enum meaning meaning, unsigned index,
                               enum type type)
{
    assert(kernel->field_count < MOST_FIELDS);
    struct argument_field place = {(uint16_t)kernel->field_count, 0, (uint8_t)types[type].size};
    kernel->fields[kernel->field_count] = (struct field){meaning, index, type, place};
    return kernel->field_count++;
}

size_t buffer_length(const struct buffer *buffer, size_t pitch)
{
    if (buffer->role == ROLE_OWNED || buffer->role == ROLE_INPUT)
        return (ROWS + MOST_ROWS_APART) * pitch;
    return buffer->role == ROLE_ADDRESS ? 1 + MOST_BUFFERS : TABLE_LENGTH + MOST_ROWS_APART;
}

bool buffer_is_variable(const struct buffer *buffer)
{
    return buffer->storage == STORAGE_DEVICE || buffer->storage == STORAGE_CONSTANT;
}

void test_kernel_clear(struct test_kernel *kernel)
{
    free(kernel->source);
    free(kernel->own_source);
    kernel->source = kernel->own_source = NULL;
}

void *required(void *memory)
{
    if (!memory) {
        fputs("differential: out of memory\n", stderr);
        exit(2);
    }
    return memory;
}

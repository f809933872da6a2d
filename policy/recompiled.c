#include "policy/recompiled.h"

#include <string.h>

const char *const transformation_names[TRANSFORM_COUNT] = {
    [TRANSFORM_CONSTANTS] = "constants", [TRANSFORM_NO_ALIAS] = "no_alias",
    [TRANSFORM_REGISTERS] = "registers", [TRANSFORM_RESHAPE] = "reshape",
    [TRANSFORM_MERGE] = "merge",         [TRANSFORM_VECTORS] = "vectors",
    [TRANSFORM_UNROLL] = "unroll",
};

/* Copies of a fixed size compile to single loads. */
uint64_t recompiled_field_value(void *const *arguments, struct argument_field field)
{
    const unsigned char *bytes = (const unsigned char *)arguments[field.parameter] + field.offset;
    if (field.size == sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, bytes, sizeof(word));
        return word;
    }
    if (field.size == sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, bytes, sizeof(word));
        return word;
    }
    return field.size == 1 ? bytes[0] : bytes[0] | (uint64_t)bytes[1] << 8;
}

static bool keeps_blocks(const struct recompiled *recompiled)
{
    return memcmp(recompiled->tile, recompiled->original_block, sizeof(recompiled->tile)) == 0;
}

bool recompiled_admits(const struct recompiled *recompiled, const struct scope *scope)
{
    const struct shape *shape = scope->shape;
    for (int i = 0; i < 3; i++)
        if (shape->block[i] != recompiled->original_block[i] ||
            shape->grid[i] < recompiled->least_grid[i] || shape->grid[i] > recompiled->most_grid[i])
            return false;
    if ((shape->cooperative || shape->cluster[0]) && !keeps_blocks(recompiled))
        return false;
    for (size_t i = 0; i < recompiled->value_count; i++) {
        const struct value_guard *guard = &recompiled->values[i];
        if ((recompiled_field_value(scope->arguments, guard->field) & guard->mask) != guard->value)
            return false;
    }
    return true;
}

void recompiled_shape(const struct recompiled *recompiled, const struct shape *original,
                      struct shape *shape)
{
    *shape = *original;
    for (int i = 0; i < 3; i++) {
        uint32_t tile = recompiled->tile[i];
        /* Where the tile differs, the guards keep the count of threads below 2^31. */
        if (tile != shape->block[i])
            shape->grid[i] = (shape->grid[i] * shape->block[i] + tile - 1) / tile;
        shape->block[i] = recompiled->block[i];
    }
}

size_t recompiled_argument_count(const struct recompiled *recompiled)
{
    return recompiled->parameter_count + recompiled->base_count + recompiled->variable_count +
           recompiled->takes_grid;
}

void recompiled_arguments(const struct recompiled *recompiled, const struct scope *scope,
                          const uint64_t *variables, void **arguments)
{
    for (size_t i = 0; i < recompiled->parameter_count; i++)
        *arguments++ = scope->arguments[i];
    for (size_t i = 0; i < recompiled->base_count; i++) {
        struct argument_field field = recompiled->bases[i];
        *arguments++ = (char *)scope->arguments[field.parameter] + field.offset;
    }
    for (size_t i = 0; i < recompiled->variable_count; i++)
        *arguments++ = (void *)&variables[i];
    if (recompiled->takes_grid)
        *arguments = (void *)scope->shape->grid;
}

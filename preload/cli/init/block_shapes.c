#include "preload/cli/init/block_shapes.h"

#include <string.h>

#define MAX_SIDES 10

/* By how many dimensions the block has. Each space is small enough to be tried in full. */
static const struct space {
    uint32_t sides[MAX_SIDES];
    uint32_t least_threads;
    uint32_t most_threads;
} spaces[] = {
    {{32, 64, 96, 128, 192, 256, 384, 512, 768, 1024}, 32, 1024},
    {{1, 2, 4, 8, 16, 32, 64, 128}, 64, 512},
    {{1, 2, 4, 8, 16, 32}, 128, 256},
};

struct axes {
    int count;
    int dimensions[3];
    uint32_t sides[3][MAX_SIDES];
    size_t side_counts[3];
    uint32_t least_threads;
    uint32_t most_threads;
};

static bool divides_a_launch(const struct shape_totals *hottest, int dimension, uint32_t side)
{
    for (const struct shape_totals *each = hottest; each; each = each->hh.next) {
        const struct shape *shape = &each->shape;
        if (memcmp(shape->block, hottest->shape.block, sizeof shape->block) == 0 &&
            (uint64_t)shape->grid[dimension] * shape->block[dimension] % side == 0)
            return true;
    }
    return false;
}

/* A side of 1 stays, which keeps the space small. */
static struct axes find_axes(const struct shape_totals *hottest)
{
    struct axes axes = {0};
    for (int dimension = 0; dimension < 3; dimension++)
        if (hottest->shape.block[dimension] > 1)
            axes.dimensions[axes.count++] = dimension;
    axes.count += !axes.count;
    const struct space *space = &spaces[axes.count - 1];
    int64_t limit = record_integer(hottest->facts, "max_threads");
    axes.least_threads = space->least_threads;
    axes.most_threads = limit && limit < space->most_threads ? limit : space->most_threads;
    for (int axis = 0; axis < axes.count; axis++)
        for (const uint32_t *side = space->sides; side < space->sides + MAX_SIDES && *side; side++)
            if (*side <= axes.most_threads &&
                divides_a_launch(hottest, axes.dimensions[axis], *side))
                axes.sides[axis][axes.side_counts[axis]++] = *side;
    return axes;
}

/* Whether some combination of the remaining axes' sides makes another block of a fitting size. */
static bool has_other_shape(const struct axes *axes, const uint32_t *block, int axis,
                            uint32_t threads, bool differs)
{
    if (axis == axes->count)
        return differs && threads >= axes->least_threads && threads <= axes->most_threads;
    for (size_t i = 0; i < axes->side_counts[axis]; i++) {
        uint32_t side = axes->sides[axis][i];
        if (has_other_shape(axes, block, axis + 1, threads * side,
                            differs || side != block[axes->dimensions[axis]]))
            return true;
    }
    return false;
}

static void write_params(struct text_builder *rule, const struct axes *axes, const uint32_t *block)
{
    text_append_format(rule, "    - params: {");
    for (int axis = 0; axis < axes->count; axis++) {
        int dimension = axes->dimensions[axis];
        text_append_format(rule, "%s%c: [", axis ? ", " : "", "XYZ"[dimension]);
        for (size_t i = 0; i < axes->side_counts[axis]; i++)
            text_append_format(rule, "%s%u", i ? ", " : "", axes->sides[axis][i]);
        if (!axes->side_counts[axis])
            text_append_format(rule, "%u", block[dimension]);
        text_append_format(rule, "]");
    }
    text_append_format(rule, "}\n");
}

static void write_bound(struct text_builder *rule, const struct axes *axes, const char *sign,
                        uint32_t bound)
{
    for (int axis = 0; axis < axes->count; axis++)
        text_append_format(rule, " %s %c", axis ? "*" : "&&", "XYZ"[axes->dimensions[axis]]);
    text_append_format(rule, " %s %u", sign, bound);
}

/* The default grid rounds up, and a kernel without a bounds check must get no further threads. */
static void write_when(struct text_builder *rule, const struct axes *axes)
{
    text_append_format(rule, "      when: ");
    for (int axis = 0; axis < axes->count; axis++)
        text_append_format(rule, "%sthreads.%c %% %c == 0", axis ? " && " : "",
                           "xyz"[axes->dimensions[axis]], "XYZ"[axes->dimensions[axis]]);
    if (axes->count > 1) {
        write_bound(rule, axes, ">=", axes->least_threads);
        write_bound(rule, axes, "<=", axes->most_threads);
    }
    text_append_format(rule, "\n");
}

static void write_block(struct text_builder *rule, const struct axes *axes)
{
    text_append_format(rule, "      block: ");
    for (int dimension = 0, axis = 0; axis < axes->count; dimension++) {
        bool varies = axes->dimensions[axis] == dimension;
        text_append_format(rule, "%s%c", dimension ? ", " : "", varies ? "XYZ"[dimension] : '1');
        axis += varies;
    }
    text_append_format(rule, "\n");
}

bool block_shapes_exist(const struct kernel_totals *kernel)
{
    struct axes axes = find_axes(kernel->groups);
    return has_other_shape(&axes, kernel->groups->shape.block, 0, 1, false);
}

void block_shapes_write(struct text_builder *rule, const struct kernel_totals *kernel)
{
    struct axes axes = find_axes(kernel->groups);
    text_append_format(rule, "  variants:\n");
    write_params(rule, &axes, kernel->groups->shape.block);
    write_when(rule, &axes);
    write_block(rule, &axes);
}

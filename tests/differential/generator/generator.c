#include "tests/differential/generator/generator.h"

#include "tests/differential/embed.h"
#include "tests/differential/generator/draft.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

EMBED_TEXT(generator_prelude, "tests/differential/generator/prelude.cuh");

enum {
    SPARE_COLUMNS = 64,
};

static const struct {
    enum feature feature;
    unsigned percent;
} feature_chances[] = {
    {FLOATS, 40},         {DOUBLES, 15},      {LONGS, 20},   {INTRINSICS, 15}, {INDICES, 25},
    {BRANCHES, 45},       {LOOPS, 50},        {RETURNS, 20}, {CALLS, 15},      {LOCAL_ARRAYS, 15},
    {POINTER_TRICKS, 20}, {MIXED_WIDTHS, 20}, {GATHERS, 25}, {ATOMICS, 12},    {VOLATILES, 3},
    {SHARED, 5},          {BARRIERS, 18},     {WARPS, 8},    {STRUCTS, 25},    {VARIABLES, 15},
    {ODD_ADDRESSES, 20},  {COLUMNS, 95},      {PLACES, 35},
};

static bool threads_cooperate(const struct draft *draft)
{
    return draft->features & (BARRIERS | WARPS);
}

static void choose_features(struct draft *draft)
{
    for (size_t i = 0; i < COUNT_OF(feature_chances); i++)
        if (random_chance(&draft->random, feature_chances[i].percent))
            draft->features |= feature_chances[i].feature;
    if (threads_cooperate(draft))
        draft->features &= ~(unsigned)RETURNS;
    if (threads_cooperate(draft) && random_chance(&draft->random, 55))
        draft->features |= SHARED;
    if (!draft_has(draft, COLUMNS))
        draft->features |= ATOMICS;
}

static void choose_block(struct draft *draft)
{
    static const uint32_t blocks[][3] = {
        {32, 1, 1},  {64, 1, 1}, {128, 1, 1}, {128, 1, 1}, {256, 1, 1}, {256, 1, 1},
        {512, 1, 1}, {96, 1, 1}, {100, 1, 1}, {7, 1, 1},   {1, 1, 1},   {16, 16, 1},
        {32, 8, 1},  {32, 4, 1}, {8, 8, 1},   {16, 4, 1},  {5, 3, 1},   {1, 32, 1},
        {12, 10, 1}, {8, 4, 4},  {16, 2, 2},  {3, 5, 2},   {4, 4, 4},
    };
    const uint32_t *block;
    do
        block = RANDOM_ITEM(&draft->random, blocks);
    while (draft_has(draft, WARPS) && block[0] * block[1] * block[2] % 32 != 0);
    memcpy(draft->kernel->block, block, sizeof draft->kernel->block);
    draft->kernel->block_may_halve = !draft_has(draft, WARPS) && block[0] > 1;
    draft->dimensions = block[2] > 1 ? 3 : block[1] > 1 ? 2 : 1;
    if (draft->dimensions < 3 && random_chance(&draft->random, 15))
        draft->dimensions++;
}

/* Gives the most threads of a launch. */
static unsigned choose_grid(struct draft *draft)
{
    static const unsigned budgets[] = {600, 1100, 1100, 2100, 2100, 5000};
    struct test_kernel *kernel = draft->kernel;
    unsigned budget = RANDOM_ITEM(&draft->random, budgets);
    budget /= draft_has(draft, FOUR_COLUMNS) ? 2 : 1;
    unsigned threads = kernel->block[0] * kernel->block[1] * kernel->block[2];
    uint32_t *grid = kernel->most_grid;
    grid[0] = grid[1] = grid[2] = 1;
    while (threads * grid[0] * grid[1] * grid[2] < budget && grid[0] < 200)
        grid[random_below(&draft->random, draft->dimensions)]++;
    return threads * grid[0] * grid[1] * grid[2];
}

/* Gives the distance between the columns of two threads. */
static unsigned choose_stride(struct draft *draft)
{
    if (threads_cooperate(draft) || random_chance(&draft->random, 75))
        return 1;
    if (random_chance(&draft->random, 20))
        return 2;
    draft->features |= FOUR_COLUMNS;
    return 4;
}

static void write_constants(struct draft *draft)
{
    const uint32_t *block = draft->kernel->block, *grid = draft->kernel->most_grid;
    text_append_format(&draft->declarations,
                       "constexpr int ROWS = %d, TABLE_LENGTH = %d, MOST_SHIFT = %d;\n"
                       "constexpr int block_x = %u, block_y = %u, block_z = %u;\n"
                       "constexpr int MOST_X = %u, MOST_Y = %u;\n",
                       ROWS, TABLE_LENGTH, MOST_SHIFT, block[0], block[1], block[2],
                       block[0] * grid[0], block[1] * grid[1]);
}

/* The first third is for exchanges, and each thread has two words of the rest. */
static void write_shared(struct draft *draft)
{
    const uint32_t *block = draft->kernel->block;
    unsigned words = 3 * block[0] * block[1] * block[2];
    if (random_chance(&draft->random, 30)) {
        draft->kernel->shared = words * 4;
        draft_expand(draft, "extern __shared__ unsigned tile[];\n");
    } else {
        text_append_format(&draft->body, "__shared__ unsigned tile[%u];\n", words);
    }
    draft_expand(draft, "unsigned *own_shared = tile + threads + 2 * t;\n"
                        "own_shared[0] = t;\nown_shared[1] = blockIdx.x;\n");
}

static void write_locals(struct draft *draft)
{
    draft_expand(draft, "const unsigned threads = blockDim.x * blockDim.y * blockDim.z;\n");
    draft_expand(draft, draft->dimensions == 1
                            ? "const unsigned t = threadIdx.x;\n"
                            : "const unsigned t = (threadIdx.z * blockDim.y + threadIdx.y) * "
                              "blockDim.x + threadIdx.x;\n");
    draft_expand(draft, "const int k = 0;\nunsigned u0 = 1, u1 = number, u2 = 0;\n"
                        "unsigned long long w0 = 3;\nfloat f0 = 1, f1 = 0;\ndouble d0 = 2;\n");
    if (draft_has(draft, LOCAL_ARRAYS))
        draft_expand(draft, "unsigned local[8] = {1, 2, number, 4, 5, 6, 7, 8};\n");
    if (draft_has(draft, SHARED))
        write_shared(draft);
}

static void write_coordinates(struct draft *draft)
{
    /* Without columns, threads that differ only in the last dimension may do the same work. */
    unsigned used = draft->dimensions - (!draft_has(draft, COLUMNS) && draft->dimensions > 1);
    draft_expand(draft, "using Index = $index_type;\n");
    for (unsigned i = 0; i < 3; i++) {
        text_append_format(&draft->body, "Index %c = ", "xyz"[i]);
        if (i >= used) {
            draft_expand(draft, "0;\n");
            continue;
        }
        draft_expand(draft, threads_cooperate(draft) ? "USUAL_COORDINATE" : "$coordinate");
        text_append_format(&draft->body, "(%c);\n", "xyz"[i]);
    }
}

/* Opens one brace. Gives the symbol of a column that is unique among the threads that enter. */
static const char *write_bounds_check(struct draft *draft)
{
    static const char *const checks[] = {
        "if (x < nx && y < ny && z < nz) {\n",
        "if (x < nx && y < ny && z < nz) {\n",
        "if (x >= nx || y >= ny || z >= nz)\nreturn;\n{\n",
        "if (x > 0 && x < nx - 1 && y < ny && z < nz) {\n",
    };
    if (threads_cooperate(draft) || random_chance(&draft->random, 12)) {
        draft_expand(draft, "{\n");
        return "$column";
    }
    bool strides = random_chance(&draft->random, 18);
    /* FIXED_COORDINATE in a smaller block would meet another thread's later turn. */
    draft->kernel->block_may_halve &= !strides;
    draft_expand(draft, strides ? "if (y < ny && z < nz)\n"
                                  "for (; x < nx; x += gridDim.x * blockDim.x) {\n"
                                : RANDOM_ITEM(&draft->random, checks));
    return "$guarded_column";
}

/* Every variable reaches memory, so that no statement is dead. */
static void write_results(struct draft *draft)
{
    draft_expand(draft, "u0 += 3 * u1 + 5 * u2 + as_unsigned(f0 + f1) + as_unsigned(d0);\n"
                        "u0 += (unsigned)(w0 ^ w0 >> 32);\n");
    if (draft_has(draft, LOCAL_ARRAYS))
        draft_expand(draft, "u0 += local[u0 & 7];\n");
    if (draft_has(draft, SHARED))
        draft_expand(draft, "u0 += own_shared[u0 & 1];\n");
    draft_expand(draft, draft_has(draft, COLUMNS) ? "put($written[3 * pitch + i], u0);\n"
                                                  : "COUNT($counters + $slot, u0);\n");
}

static void write_body(struct draft *draft, unsigned stride)
{
    text_append(&draft->body, draft->pointers.data, draft->pointers.length);
    write_locals(draft);
    write_coordinates(draft);
    const char *column = write_bounds_check(draft);
    text_append_format(&draft->body, "const Index i = %u * (", stride);
    draft_expand(draft, column);
    draft_expand(draft, ") + $column_offset;\n");
    for (unsigned left = 2 + random_below(&draft->random, 3); left > 0; left--) {
        draft->depth = random_below(&draft->random, 3);
        draft_expand(draft, threads_cooperate(draft) ? "$together" : "$statement");
    }
    write_results(draft);
    draft_expand(draft, "}\n");
}

static char *finish_source(struct draft *draft)
{
    char *declarations = required(text_finish(&draft->declarations));
    char *parameters = required(text_finish(&draft->parameters));
    char *body = required(text_finish(&draft->body));
    char *source =
        text_format("%s\n%sextern \"C\" __global__ void %s(%s)\n{\n%s}\n", generator_prelude,
                    declarations, draft->kernel->symbol, parameters, body);
    free(declarations);
    free(parameters);
    free(body);
    free(required(text_finish(&draft->pointers)));
    return required(source);
}

void generator_make(struct test_kernel *kernel, uint64_t seed)
{
    struct draft draft = {.kernel = kernel, .random = random_stream(seed, 0)};
    *kernel = (struct test_kernel){.symbol = "generated", .seed = seed, .is_generated = true};
    snprintf(kernel->replay, sizeof kernel->replay, "--seed %" PRIu64, seed);
    choose_features(&draft);
    kernel->threads_cooperate = threads_cooperate(&draft);
    choose_block(&draft);
    unsigned stride = choose_stride(&draft);
    kernel->columns = (unsigned)round_up(stride * choose_grid(&draft) + SPARE_COLUMNS, 16);
    kernel->pitch_is_fixed = random_chance(&draft.random, 25);
    kernel->may_fuse = random_chance(&draft.random, 50);
    kernel->is_for_turing = !kernel->may_fuse && random_chance(&draft.random, 30);
    write_constants(&draft);
    draft_add_buffers(&draft);
    draft_add_scalars(&draft);
    draft_write_parameters(&draft);
    write_body(&draft, stride);
    kernel->source = finish_source(&draft);
    kernel->own_source = required(strdup(kernel->source + strlen(generator_prelude)));
}

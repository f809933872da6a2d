/* Random launches of ATen's `roll` kernel. Whatever a rule takes must leave all memory as a plain
 * loop over the elements does. */
#include "tests/unit/aten/parameter.h"
#include "tests/unit/support/unit.h"

static unsigned rounds;

static void try_roll(enum type type, unsigned stride, unsigned size, unsigned start, bool overlaps)
{
    unsigned period = size * stride, count = (LEAST_COUNT / period + 1) * period;
    struct tensor in = {type, 1, {count}, {type_size(type)}, MARGIN}, out = in;
    tensor_memory_reset();
    tensor_reach(&in);
    out.start = tensor_memory_used();
    if (overlaps)
        tensor_place_over(&out, &in);
    else if (rounds > 1)
        tensor_place(&out);
    tensor_reach(&out);
    tensor_memory_fill(true);
    struct parameter parameters[ATEN_MAX_PARAMETERS] = {0};
    parameter_put_pointer(&parameters[0], &in);
    parameter_put_pointer(&parameters[1], &out);
    for (size_t i = 2; i < ATEN_MAX_PARAMETERS; i++)
        parameter_put(&parameters[i], &(int64_t[]){count, 1, start, size, stride, 3}[i - 2], 8, 8);
    const char *name = type_name(type);
    struct aten_launch launch = parameter_launch(
        unit_format("void at::native::roll_cuda_kernel<%s>(%s const*, %s*, long, long, "
                    "long, long, long, long)",
                    name, name, name),
        parameters, 1);
    const struct rule *rule = aten_replace(&launch, rounds > 1 ? random_draw(8) : 0);
    assert_int_equal(!rule, overlaps);
    for (unsigned i = 0; rule && i < count; i++) {
        unsigned position = i % period / stride;
        tensor_store(&out, i, type,
                     tensor_load(&in, i + ((position + start) % size - position) * stride, type));
    }
    if (rule)
        tensor_memory_compare(rule, start);
}

static void roll_keeps_the_bits(void **state)
{
    (void)state;
    try_roll(BF16, 96, 56, 3, false);
    try_roll(BF16, 1, 40, 0, false);
    try_roll(F32, 1, 12, 11, false);
    try_roll(F32, 8, 12, 5, true);
    for (unsigned round = 1; round < rounds; round++) {
        unsigned size = PICK(1, 2, 7, 16, 1000);
        try_roll(PICK(F32, F16, BF16), PICK(1, 2, 3, 4, 24, 300), size, random_draw(size),
                 !random_draw(10));
    }
}

int main(void)
{
    rounds = random_start();
    const struct CMUnitTest tests[] = {
        UNIT_TEST(roll_keeps_the_bits),
    };
    return cmocka_run_group_tests(tests, aten_set_up, aten_tear_down);
}

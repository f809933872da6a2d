/* Random launches of ATen's `cat` kernels. Whatever a rule takes must leave all memory as a plain
 * loop over the elements does. */
#include "tests/unit/aten/parameter.h"
#include "tests/unit/support/unit.h"

#define MAX_TENSORS 5

static unsigned rounds;

struct cat {
    int inputs, dim;
    bool is_contiguous;
    struct tensor out, tensors[MAX_TENSORS];
    unsigned offsets[MAX_TENSORS];
};

static bool draw_cat(struct cat *cat, enum type type, int dims)
{
    struct tensor shape = tensor_draw_shape(dims);
    shape.type = type;
    cat->dim = (int)random_draw((size_t)dims);
    cat->out = shape;
    /* ATen takes a long list of inputs in parts, so a launch need not begin at the start. */
    unsigned *length = &cat->out.sizes[cat->dim];
    *length = PICK(0, 0, 1);
    for (int i = 0; i < cat->inputs; i++) {
        cat->tensors[i] = shape;
        if (i && !random_draw(3))
            cat->tensors[i].sizes[cat->dim] = 1 + random_draw(shape.sizes[cat->dim]);
        cat->offsets[i] = *length;
        *length += cat->tensors[i].sizes[cat->dim];
    }
    tensor_memory_reset();
    bool is_safe = cat->is_contiguous || random_draw(8);
    tensor_draw_strides(&cat->out, 0, true);
    if (!is_safe)
        cat->out.strides[random_draw((size_t)dims)] = type_size(type) * PICK(0, 1, 2);
    tensor_place(&cat->out);
    for (int i = 0; i < cat->inputs; i++) {
        struct tensor *input = &cat->tensors[i];
        tensor_draw_strides(
            input, cat->is_contiguous || random_draw(4) ? 0 : (int)random_draw((size_t)dims),
            cat->is_contiguous);
        if (!cat->is_contiguous && !random_draw(6))
            tensor_broadcast(input);
        bool is_apart = random_draw(16);
        if (is_apart)
            tensor_place(input);
        else
            tensor_place_over(input, &cat->out);
        is_safe &= is_apart;
    }
    return is_safe;
}

static void put_shape(struct parameter *parameter, const struct tensor *tensor)
{
    for (int dim = tensor->dims; dim-- > 0;)
        parameter_put_word(parameter, tensor->sizes[dim]);
    parameter_put_unset(parameter, 4 - tensor->dims, 4);
    for (int dim = tensor->dims; dim-- > 0;)
        parameter_put_word(parameter, tensor->strides[dim] / type_size(tensor->type));
    parameter_put_unset(parameter, 4 - tensor->dims, 4);
}

static void put_inputs(struct parameter *parameter, const struct cat *cat)
{
    int unused = (cat->is_contiguous ? 128 : 64) - cat->inputs;
    for (int i = 0; i < cat->inputs; i++)
        parameter_put_pointer(parameter, &cat->tensors[i]);
    parameter_put_unset(parameter, unused, 8);
    for (int array = 0; array < 3; array++) {
        for (int i = 0; i < cat->inputs; i++)
            parameter_put_word(parameter,
                               (unsigned[]){cat->offsets[i], cat->tensors[i].sizes[cat->dim],
                                            tensor_count(&cat->tensors[i])}[array]);
        parameter_put_unset(parameter, unused, 4);
    }
    for (int i = 0; i < cat->inputs; i++)
        parameter_put(parameter, &cat->is_contiguous, 1, 1);
    parameter_put_unset(parameter, unused, 1);
    for (int i = 0; !cat->is_contiguous && i < cat->inputs; i++)
        put_shape(parameter, &cat->tensors[i]);
    parameter_put_unset(parameter, cat->is_contiguous ? 1 : unused, 32);
}

static struct aten_launch cat_launch(const struct cat *cat, struct parameter *into)
{
    unsigned size = type_size(cat->out.type);
    parameter_put_pointer(&into[0], &cat->out);
    put_inputs(&into[1], cat);
    put_shape(&into[2], &cat->out);
    parameter_put_word(&into[3], (unsigned)(cat->out.dims - 1 - cat->dim));
    parameter_put_word(&into[4], cat->out.strides[cat->dim] / size);
    const char *element = unit_format("at::native::OpaqueType<%uu>", size);
    const char *room = cat->is_contiguous ? "128, 1" : "64, 64";
    return parameter_launch(
        unit_format("void at::native::CatArrayBatchedCopy%s<%s, unsigned int, %d, %s>("
                    "%s*, at::native::CatArrInputTensorMetadata<%s, unsigned int, %s>, "
                    "at::native::TensorSizeStride<unsigned int, 4u>, int, unsigned int)",
                    cat->is_contiguous ? "_contig" : "", element, cat->out.dims, room, element,
                    element, room),
        into, (unsigned)cat->inputs);
}

static void copy_elements(const struct tensor *to, const struct tensor *from)
{
    for (unsigned i = 0, count = tensor_count(from); i < count; i++)
        tensor_store(to, i, from->type, tensor_load(from, i, from->type));
}

static void try_cat(enum type type, int dims, int inputs, bool is_contiguous, unsigned launches)
{
    unsigned choice = rounds > 1 ? random_draw(8) : 0;
    for (unsigned i = 0; i < launches; i++) {
        struct cat cat = {.inputs = inputs, .is_contiguous = is_contiguous};
        bool is_safe = draw_cat(&cat, type, dims);
        tensor_memory_fill(true);
        struct parameter parameters[ATEN_MAX_PARAMETERS] = {0};
        struct aten_launch launch = cat_launch(&cat, parameters);
        const struct rule *rule = aten_replace(&launch, choice);
        assert_true(inputs < MAX_TENSORS ? rule || !is_safe : !rule);
        for (int input = 0; rule && input < inputs; input++) {
            struct tensor part = cat.out;
            part.sizes[cat.dim] = cat.tensors[input].sizes[cat.dim];
            part.start += (size_t)cat.offsets[input] * part.strides[cat.dim];
            copy_elements(&part, &cat.tensors[input]);
            assert_int_equal(aten_buffer_bytes(rule, &launch, (size_t)input + 1),
                             tensor_bytes(&cat.tensors[input]));
        }
        if (rule)
            tensor_memory_compare(rule, i);
    }
}

static void cat_keeps_the_bits(void **state)
{
    (void)state;
    try_cat(BF16, 4, 2, false, 8);
    try_cat(F32, 3, 3, true, 5);
    try_cat(F16, 2, MAX_TENSORS, false, 1);
    for (unsigned round = 1; round < rounds; round++) {
        int dims = 1 + (int)random_draw(4);
        try_cat(PICK(F32, F16), dims, 2 + (int)random_draw(3), dims == 1 || random_draw(2), 6);
    }
}

static void assert_refused(const struct tensor *out, const struct tensor *input)
{
    struct cat cat = {2, 1, false, *out, {*input, *input}, {0, input->sizes[1]}};
    cat.out.sizes[1] *= 2;
    struct parameter parameters[ATEN_MAX_PARAMETERS] = {0};
    struct aten_launch launch = cat_launch(&cat, parameters);
    assert_null(aten_replace(&launch, 0));
}

static void overlaps_stay_with_aten(void **state)
{
    (void)state;
    tensor_each_overlap(assert_refused);
}

int main(void)
{
    rounds = random_start();
    const struct CMUnitTest tests[] = {
        UNIT_TEST(cat_keeps_the_bits),
        UNIT_TEST(overlaps_stay_with_aten),
    };
    return cmocka_run_group_tests(tests, aten_set_up, aten_tear_down);
}

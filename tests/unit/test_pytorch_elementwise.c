/* Random launches of ATen's elementwise kernels. Whatever a rule takes must leave all memory as a
 * plain loop over the elements does. */
#include "tests/unit/aten/parameter.h"
#include "tests/unit/support/unit.h"

#include <math.h>

enum operation {
    COPY,
    NEGATE,
    SCALE,
    ADD,
    MULTIPLY,
    DIVIDE,
    MASKED_FILL,
};

static unsigned rounds;

struct kernel {
    enum operation operation;
    enum type common;
    enum type types[3]; /* The output's first. */
    int dims;           /* 0 for the kernel without strides. */
    bool transposes;
};

struct elementwise {
    struct kernel kernel;
    int operands;
    struct tensor tensors[3];
    float scalar;
};

static void model_elementwise(const struct elementwise *call)
{
    enum type type = call->kernel.common;
    for (unsigned i = 0, count = tensor_count(call->tensors); i < count; i++) {
        uint32_t last = tensor_load(&call->tensors[call->operands - 1], i, type);
        float b = type_to_float(type, last);
        uint32_t first = call->operands == 3 ? tensor_load(&call->tensors[1], i, type) : last;
        float a = type_to_float(type, first);
        enum operation operation = call->kernel.operation;
        float result = operation == NEGATE     ? -a
                       : operation == SCALE    ? a * call->scalar
                       : operation == ADD      ? fmaf(call->scalar, b, a)
                       : operation == MULTIPLY ? a * b
                                               : a / b;
        bool is_kept = operation == COPY || (operation == MASKED_FILL && !last);
        result = operation == MASKED_FILL ? call->scalar : result;
        tensor_store(call->tensors, i, type, is_kept ? first : type_from_float(type, result));
    }
}

static const char *functor_name(const struct kernel *kernel)
{
    static const char *const names[] = {
        [COPY] = "direct_copy_kernel_cuda(at::TensorIteratorBase&)::{lambda(@)#1}",
        [NEGATE] = "neg_kernel_cuda(at::TensorIteratorBase&)::{lambda(@)#1}",
        [SCALE] = "AUnaryFunctor<@, @, @, at::native::binary_internal::MulFunctor<float> >",
        [ADD] = "CUDAFunctor_add<@>",
        [MULTIPLY] = "BinaryFunctor<@, @, @, at::native::binary_internal::MulFunctor<float> >",
        [DIVIDE] = "BinaryFunctor<@, @, @, at::native::binary_internal::DivFunctor<@> >",
        [MASKED_FILL] = "masked_fill_kernel(at::TensorIterator&)::{lambda(@, bool)#1}",
    };
    const char *name = unit_format("at::native::%s", names[kernel->operation]);
    while (strchr(name, '@'))
        name = unit_replace(name, "@", type_name(kernel->common));
    return name;
}

static void put_layout(struct parameter *parameter, const struct elementwise *call)
{
    const struct tensor *out = call->tensors;
    parameter_put_word(parameter, (unsigned)out->dims);
    for (int dim = 0; dim < out->dims; dim++) {
        uint64_t size = out->sizes[dim], shift = 0;
        while (UINT64_C(1) << shift < size)
            shift++;
        parameter_put_word(parameter, (unsigned)size);
        parameter_put_word(parameter,
                           (unsigned)((((UINT64_C(1) << shift) - size) << 32) / size + 1));
        parameter_put_word(parameter, (unsigned)shift);
    }
    parameter_put_unset(parameter, 3 * (MAX_DIMS - out->dims), 4);
    for (int dim = 0; dim < out->dims; dim++)
        for (int i = 0; i < call->operands; i++)
            parameter_put_word(parameter, call->tensors[i].strides[dim]);
    parameter_put_unset(parameter, call->operands * (MAX_DIMS - out->dims), 4);
}

static void put_functor(struct parameter *parameter, const struct elementwise *call)
{
    enum operation operation = call->kernel.operation;
    uint32_t value = type_from_float(call->kernel.common, call->scalar);
    if (operation == MASKED_FILL)
        parameter_put(parameter, &value, type_size(call->kernel.common), 1);
    parameter_put_unset(parameter, operation != ADD, 1);
    if (operation == ADD || operation == SCALE)
        parameter_put(parameter, &call->scalar, sizeof(float), sizeof(float));
}

static void put_types(struct parameter *parameter, const struct tensor *tensors, int count)
{
    for (int i = 0; i < count; i++)
        parameter_put(parameter, &(char){(char)tensors[i].type}, 1, 1);
}

static struct aten_launch strided_launch(const struct elementwise *call, struct parameter *into)
{
    bool is_mixed = false;
    parameter_put_word(&into[0], tensor_count(call->tensors));
    put_layout(&into[1], call);
    for (int i = 0; i < call->operands; i++) {
        parameter_put_pointer(&into[1], &call->tensors[i]);
        is_mixed |=
            call->tensors[i].type != call->kernel.common && call->kernel.operation != MASKED_FILL;
    }
    put_functor(&into[1], call);
    put_types(&into[1], call->tensors, is_mixed ? call->operands : 0);
    parameter_put(&into[1], NULL, 8, 8);
    return parameter_launch(unit_format("void at::native::elementwise_kernel<128, 4, at::native::"
                                        "gpu_kernel_impl%s<%s>(F const&)::{lambda(int)#1}>(int, L)",
                                        is_mixed ? "" : "_nocast", functor_name(&call->kernel)),
                            into, 1);
}

static struct aten_launch contiguous_launch(const struct elementwise *call, struct parameter *into)
{
    int inputs = call->operands - 1;
    parameter_put_word(&into[0], tensor_count(call->tensors));
    put_functor(&into[1], call);
    for (int i = 0; i < call->operands; i++)
        parameter_put_pointer(&into[2], &call->tensors[i]);
    parameter_put_unset(&into[3], 1, 1);
    parameter_put_unset(&into[4], 1, 1);
    put_types(&into[5], call->tensors + 1, inputs);
    put_types(&into[6], call->tensors, 1);
    for (int i = 0; i < call->operands; i++)
        parameter_put_word(&into[i ? 5 : 6], type_size(call->tensors[i].type));
    return parameter_launch(
        unit_format(
            "void at::native::unrolled_elementwise_kernel<%s, std::array<char*, %dul>, 4, "
            "TrivialOffsetCalculator<%d, unsigned int>, TrivialOffsetCalculator<1, unsigned "
            "int>, at::native::memory::LoadWithCast<%d>, "
            "at::native::memory::StoreWithCast<1> >(int, F)",
            functor_name(&call->kernel), call->operands, inputs, inputs),
        into, 1);
}

/* False if the result may then depend on the order of the work. */
static bool draw_output(struct tensor *out, bool has_strides)
{
    tensor_draw_strides(out, 0, !has_strides || random_draw(2));
    bool is_safe = !has_strides || random_draw(10);
    if (!is_safe)
        out->strides[random_draw((size_t)out->dims)] = type_size(out->type) * PICK(0, 1, 2, 64);
    tensor_place(out);
    return is_safe;
}

static bool draw_input(struct tensor *input, const struct tensor *out, int first, bool has_strides)
{
    tensor_draw_strides(input, first, !has_strides || random_draw(2));
    if (has_strides && !first && !random_draw(3))
        tensor_broadcast(input);
    unsigned kind = random_draw(10);
    if (kind == 0) {
        tensor_place_over(input, out);
        return false;
    }
    if (kind < 4 && !first && input->type == out->type)
        *input = *out;
    else
        tensor_place(input);
    return true;
}

static bool draw_elementwise(struct elementwise *call)
{
    const struct kernel *kernel = &call->kernel;
    struct tensor shape = tensor_draw_shape(kernel->dims ? kernel->dims : 1);
    /* Each shape of tile is another compilation. */
    while (rounds == 1 && kernel->transposes && (shape.sizes[0] <= 32 || shape.sizes[1] <= 32))
        shape = tensor_draw_shape(kernel->dims);
    call->operands = kernel->operation >= ADD ? 3 : 2;
    call->scalar = (const float[]){1, -1, 0.3f, 0}[random_draw(4)];
    tensor_memory_reset();
    bool is_safe = true;
    for (int i = 0; i < call->operands; i++) {
        call->tensors[i] = shape;
        call->tensors[i].type = kernel->types[i];
        bool is_across = kernel->transposes && (i == call->operands - 1 || !random_draw(4));
        int first = !is_across ? 0 : rounds == 1 ? 1 : (int)random_draw((size_t)shape.dims);
        is_safe &= i ? draw_input(&call->tensors[i], call->tensors, first, kernel->dims)
                     : draw_output(call->tensors, kernel->dims);
    }
    return is_safe;
}

/* Counts the launches that a rule with this ending took. Safe ones must be taken, if any are. */
static unsigned try_elementwise(struct kernel kernel, unsigned launches, const char *ending)
{
    unsigned taken = 0, choice = rounds > 1 ? random_draw(8) : 0;
    for (unsigned i = 0; i < launches; i++) {
        struct elementwise call = {.kernel = kernel};
        bool is_safe = draw_elementwise(&call);
        tensor_memory_fill(kernel.operation == COPY || kernel.operation == MASKED_FILL);
        struct parameter parameters[ATEN_MAX_PARAMETERS] = {0};
        struct aten_launch launch =
            (kernel.dims ? strided_launch : contiguous_launch)(&call, parameters);
        const struct rule *rule = aten_replace(&launch, choice);
        assert_true(rule || !is_safe || !ending);
        if (!rule)
            continue;
        model_elementwise(&call);
        tensor_memory_compare(rule, i);
        for (int operand = 0; operand < call.operands; operand++)
            assert_int_equal(aten_buffer_bytes(rule, &launch, (size_t)operand),
                             tensor_bytes(&call.tensors[operand]));
        taken += strstr(rule->name, ending ? ending : "") != NULL;
    }
    return taken;
}

static void strides_and_broadcasts_keep_the_bits(void **state)
{
    (void)state;
    static const struct kernel kernels[] = {
        {COPY, BF16, {BF16, BF16}, 5, false},        {NEGATE, F16, {F16, F16}, 1, false},
        {SCALE, F32, {F32, F32}, 2, false},          {ADD, BF16, {BF16, BF16, BF16}, 3, false},
        {MULTIPLY, F16, {F32, F32, BOOL}, 2, false}, {MASKED_FILL, F16, {F16, F16, BOOL}, 4, false},
    };
    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        assert_true(try_elementwise(kernels[i], 10 * rounds, "-strided"));
}

static void tiles_keep_the_bits(void **state)
{
    (void)state;
    assert_true(try_elementwise((struct kernel){ADD, F32, {F32, F32, BF16}, 3, true}, 12 * rounds,
                                "-transposing"));
}

static void contiguous_mixed_types_keep_the_bits(void **state)
{
    (void)state;
    assert_true(try_elementwise((struct kernel){DIVIDE, F32, {F16, F16, F32}, 0, false}, 8 * rounds,
                                "-contiguous"));
}

static void other_types_and_ranks_stay_with_aten(void **state)
{
    (void)state;
    static const struct kernel kernels[] = {
        {COPY, F32, {F32, I32}, 0, false},      {COPY, F32, {F32, I32}, 2, true},
        {ADD, F32, {BOOL, F32, F32}, 2, false}, {ADD, F32, {F32, I32, F32}, 0, false},
        {COPY, F16, {F16, F16}, 7, false},      {COPY, F16, {F16, F16}, 18, false},
    };
    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        assert_int_equal(try_elementwise(kernels[i], 2, NULL), 0);
}

static void any_kernel_keeps_the_bits(void **state)
{
    (void)state;
    for (unsigned round = 0; round < rounds; round++) {
        enum type common = PICK(F32, F16, BF16);
        struct kernel kernel = {
            PICK(COPY, COPY, NEGATE, SCALE, ADD, ADD, MULTIPLY, DIVIDE),
            common,
            {common, common, common},
            1 + (int)random_draw(6),
            rounds > 1 && !random_draw(3),
        };
        if (kernel.operation != NEGATE && kernel.operation != SCALE && random_draw(2)) {
            kernel.types[0] = kernel.operation == COPY ? common : PICK(F32, F16, BF16);
            kernel.types[1] = PICK(F32, F16, BF16, U8, BOOL);
            kernel.types[2] = PICK(F32, F16, BF16, U8, BOOL);
            kernel.dims *= kernel.transposes || random_draw(4);
        }
        try_elementwise(kernel, 6, "");
    }
}

static void assert_refused(const struct tensor *out, const struct tensor *input)
{
    struct elementwise call = {{.operation = COPY, .common = F32}, 2, {*out, *input}, 0};
    struct parameter parameters[ATEN_MAX_PARAMETERS] = {0};
    struct aten_launch launch = strided_launch(&call, parameters);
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
        UNIT_TEST(strides_and_broadcasts_keep_the_bits),
        UNIT_TEST(tiles_keep_the_bits),
        UNIT_TEST(contiguous_mixed_types_keep_the_bits),
        UNIT_TEST(other_types_and_ranks_stay_with_aten),
        UNIT_TEST(any_kernel_keeps_the_bits),
        UNIT_TEST(overlaps_stay_with_aten),
    };
    return cmocka_run_group_tests(tests, aten_set_up, aten_tear_down);
}

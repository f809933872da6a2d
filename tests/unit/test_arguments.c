#include "tests/unit/support/sample.h"

static const struct rule *declared(const char *args)
{
    return load_text(in_args(args))->rules;
}

/* Each field as name:parameter+offset/size. */
static const char *layout_of(const char *args)
{
    const struct signature *signature = &declared(args)->signature;
    const char *text = "";
    for (size_t i = 0; i < signature->field_count; i++) {
        const struct field *field = &signature->fields[i];
        text = unit_format("%s%s%s:%zu+%zu/%zu", text, i ? " " : "", field->name, field->parameter,
                           field->offset, field->size);
    }
    return text;
}

static void types_have_their_kind_size_and_format(void **state)
{
    (void)state;
    static const struct {
        const char *type;
        size_t size;
        enum field_kind kind;
        enum float_format format;
    } rows[] = {
        {"int", 4, FIELD_SIGNED, FLOAT_NONE},
        {"signed char", 1, FIELD_SIGNED, FLOAT_NONE},
        {"short int", 2, FIELD_SIGNED, FLOAT_NONE},
        {"long long", 8, FIELD_SIGNED, FLOAT_NONE},
        {"cuda::std::int64_t", 8, FIELD_SIGNED, FLOAT_NONE},
        {"unsigned", 4, FIELD_UNSIGNED, FLOAT_NONE},
        {"long const unsigned int", 8, FIELD_UNSIGNED, FLOAT_NONE},
        {"std::size_t", 8, FIELD_UNSIGNED, FLOAT_NONE},
        {"uint16_t", 2, FIELD_UNSIGNED, FLOAT_NONE},
        {"bool", 1, FIELD_UNSIGNED, FLOAT_NONE},
        {"float", 4, FIELD_FLOAT, FLOAT_F32},
        {"double", 8, FIELD_FLOAT, FLOAT_F64},
        {"__half", 2, FIELD_FLOAT, FLOAT_F16},
        {"c10::BFloat16", 2, FIELD_FLOAT, FLOAT_BF16},
        {"float3", 12, FIELD_PLAIN, FLOAT_F32},
        {"double4_32a", 32, FIELD_PLAIN, FLOAT_F64},
        {"__nv_bfloat162", 4, FIELD_PLAIN, FLOAT_BF16},
        {"thrust::complex<double>", 16, FIELD_PLAIN, FLOAT_F64},
        {"dim3", 12, FIELD_PLAIN, FLOAT_NONE},
        {"CUdeviceptr", 8, FIELD_POINTER, FLOAT_NONE},
        {"const __grid_constant__ CUtensorMap", 0, FIELD_OPAQUE, FLOAT_NONE},
        {"mine::half", 0, FIELD_OPAQUE, FLOAT_NONE},
        {"Array<Pair<int, float>, (2 > 1)>", 0, FIELD_OPAQUE, FLOAT_NONE},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct rule *rule = declared(unit_format("%s a, %s *b", rows[i].type, rows[i].type));
        const struct field *value = load_field(rule, "a");
        const struct buffer *buffer = &load_field(rule, "b")->buffer;
        if (value->kind != rows[i].kind || value->size != rows[i].size ||
            buffer->element_size != rows[i].size || buffer->format != rows[i].format)
            unit_fail("%s is misread", rows[i].type);
    }
}

static void qualifiers_count_only_on_what_is_pointed_to(void **state)
{
    (void)state;
    const struct rule *rule =
        declared("const int *a, int const *b, int *const c, volatile int d[1], const int **e");
    assert_true(load_field(rule, "a")->buffer.is_const);
    assert_true(load_field(rule, "b")->buffer.is_const);
    assert_false(load_field(rule, "c")->buffer.is_const);
    assert_false(load_field(rule, "c")->buffer.is_volatile);
    assert_true(load_field(rule, "d")->buffer.is_volatile);
    assert_false(load_field(rule, "e")->buffer.is_const);
}

static void pasted_forms_mean_the_same(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"float *x, int n", "(float* x, const int n)"},
        {"float *x, int n", "[float *x, int n]"},
        {"float *x, int n", "\n- float *x\n- int n"},
        {"float *x, int n", "float *__restrict__ x,\n  int n,"},
        {"float *x, int n", "float x[], int n /* count, or 0 */, ..."},
        {"float *x, int n", "|\n  float *x, // in, out\n  int n"},
        {"float *x, int n", "float *x = nullptr, int n = max(1, 2)"},
        {"Pair<int, int> p, int n", "[Pair<int, int> p, int n]"},
        {"Pair<int, int> p, int n", "Pair<int, int> p = Pair<int, int>{1, 2}, int n = 1 << 4"},
        {"void", "()"},
    };
    assert_same_rules(in_args, pairs);
}

static void structs_are_laid_out_as_in_c(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"int, float *", "#1:0+0/4 #2:1+0/8"},
        {"int n, struct { char c; float *out; short a, b; } p",
         "n:0+0/4 p.c:1+0/1 p.out:1+8/8 p.a:1+16/2 p.b:1+18/2"},
        {"struct S { struct { double d; char c; } in; char e } p",
         "p.in.d:0+0/8 p.in.c:0+8/1 p.e:0+16/1"},
        {"struct { int shape[2][3]; char *data[2]; } p",
         "p.shape:0+0/24 p.data[0]:0+24/8 p.data[1]:0+32/8"},
        {"struct { int i; float3 t; int j; float4 q; } p",
         "p.i:0+0/4 p.t:0+4/12 p.j:0+16/4 p.q:0+32/16"},
        {"struct { int n; Functor f; } p", "p.n:0+0/4 p.f:0+4/0"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_string_equal(layout_of(rows[i][0]), rows[i][1]);
}

static void integers_are_read_by_width_and_sign_at_any_address(void **state)
{
    (void)state;
    static const struct {
        const char *type;
        int64_t value;
    } rows[] = {{"int8_t", -2}, {"uint8_t", 0xfe},        {"short", -2}, {"ushort", 0xfffe},
                {"int", -2},    {"unsigned", 0xfffffffe}, {"long", -2}};
    unsigned char bytes[] = {0, 0xfe, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff};
    void *arguments[] = {bytes + 1};
    struct scope scope = sample_scope_with(arguments);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct rule *rule = declared(unit_format("%s a\nwhen: a", rows[i].type));
        assert_int_equal(sample_evaluate(rule->when, &scope), rows[i].value);
    }
}

static void members_and_components_have_names(void **state)
{
    (void)state;
    int32_t size[] = {1, 2, 3};
    struct {
        int32_t shape[2];
        uint64_t data;
    } tensor = {{4, 5}, 0x1000};
    void *arguments[] = {size, &tensor};
    struct scope scope = sample_scope_with(arguments);
    const struct rule *rule = declared("dim3 size, struct { int shape[2]; double *data; } t\n"
                                       "sizes:\n  t.data: size.z * t.shape[1]");
    uint64_t bytes;
    assert_true(field_bytes(load_field(rule, "t.data"), &scope, &bytes));
    assert_int_equal(bytes, sizeof(double) * 3 * 5);
    assert_int_equal(field_address(load_field(rule, "t.data"), &scope), tensor.data);
}

static void sizes_count_elements(void **state)
{
    (void)state;
    static const struct {
        const char *buffer;
        const char *sizes;
        int64_t bytes; /* -1 for none. */
    } rows[] = {
        {"float x[n]", "{}", 4000},   {"half x[n][2][3]", "{}", 12000},
        {"void x[n]", "{}", 1000},    {"float4 *x", "{x: min(n, 10)}", 160},
        {"float x[0]", "{}", 0},      {"float *x", "{}", -1},
        {"float x[-n]", "{}", -1},    {"float x[1 << 62]", "{}", -1},
        {"float x[n / 0]", "{}", -1},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct rule *rule =
            declared(unit_format("%s, void *, int n\nsizes: %s", rows[i].buffer, rows[i].sizes));
        uint64_t bytes;
        bool known = field_bytes(load_field(rule, "x"), &sample_new()->scope, &bytes);
        assert_int_equal(known ? (int64_t)bytes : -1, rows[i].bytes);
    }
}

static void a_signature_fits_the_drivers_sizes_or_shows_both(void **state)
{
    (void)state;
    static const size_t sizes[] = {8, 4, 24};
    static const char *const rows[][2] = {
        {"void", NULL},
        {"float *x", NULL},
        {"float *x, int n, Functor f", NULL},
        {"float *x, int n, struct { int a; } p", NULL},
        {"float *x, long n", "(8, 8) bytes, but the kernel's are (8, 4, 24); they differ at 'n'"},
        {"Any a, int n, struct { long a[4]; } p", "(any, 4, 32+) bytes"},
        {"float *x, int n, Any a, int extra", "they differ at 'extra'"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct error error = {0};
        int result =
            signature_fit(&declared(rows[i][0])->signature, sizes, COUNT_OF(sizes), &error);
        assert_int_equal(result, rows[i][1] ? -1 : 0);
        if (rows[i][1])
            unit_assert_contains(error_text(&error), rows[i][1]);
        error_clear(&error);
    }
}

static void mistakes_are_shown_at_their_column(void **state)
{
    (void)state;
    static const struct refusal rows[] = {
        {"int n, float @n", "'n' is declared twice"},
        {"float x[@cuont], int count", "did you mean 'count'?"},
        {"flaot x[@4]", "its type 'flaot' is unknown; did you mean 'float'?"},
        {"Particle x[@4]", "declare it as char"},
        {"@unsigned float x", "these words make no C type"},
        {"int n @int m", "expected ','"},
        {"int n, void @x", "cannot be void"},
        {"float x[4@", "expected ']'"},
        {"(int n@", "expected ',' or ')'"},
        {"int n = @a < b, int m", "leaves a bracket open"},
        {"float *x, n\nwhen: @n", "'n' has no type in `args`"},
        {"x, n\nignore: @x", "'x' has no type"},
        {"x, n\nwhile_tuning: {@n: 0}", "'n' has no type"},
        {"int n =@", "expected a default value"},
        {"float @(*rows)[4]", "as `void *`"},
        {"int n, @// count", "args: |"},
        {"struct { Functor f; int @n; } p", "can only be last"},
        {"struct { int a[@n]; } p, int n", "a number for the length"},
        {"struct { int a[@0]; } p", "at least one element"},
        {"struct { int@; } p", "needs a name"},
        {"Mode mode\nwhen: @mode", "has an unknown type"},
        {"Input in\nkey: @in.count",
         "members in `args`, in order from the first, as in `struct { "},
        {"Input in\nwhen: 1 + @in.shape.rows", "int shape; } in`"},
        {"Input in\nkey: @in[0]", "declare the struct's members"},
        {"Input in\nsizes: {@in.data: 4}", "declare the struct's members"},
        {"Input in\nignore: @in.data", "declare the struct's members"},
        {"Input in\nwhile_tuning: {@in.count: 0}", "declare the struct's members"},
        {"struct { int n; Shape shape; } p\nkey: @p.shape.rows", "int rows; } shape`"},
        {"struct { int count; Shape shape; } p\nkey: @p.cuont", "did you mean 'p.count'?"},
        {"Input *in\nkey: @in.count", "'in' is a pointer"},
        {"Input *in\nkey: @in->count", "'in' is a pointer"},
        {"int *sizes, int n\nkey: @sizes[n]", "'sizes' is a pointer"},
        {"int n\nkey: @n.x", "'n' is a number"},
        {"int n\nkey: @params.length", "the nearest is 'n'"},
        {"int2 v\nwhen: @v", "is not a single number"},
        {"int2 v\nwhen: @v.z", "'v.z' is not declared"},
        {"float x[4]\nsizes: {x: @4}", "already has a size"},
        {"float *data\nsizes: {@date: 4}", "did you mean 'data'?"},
        {"float *x\nsizes: @4", "expected a map"},
    };
    assert_refusals(in_args, rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(types_have_their_kind_size_and_format),
        UNIT_TEST(qualifiers_count_only_on_what_is_pointed_to),
        UNIT_TEST(pasted_forms_mean_the_same),
        UNIT_TEST(structs_are_laid_out_as_in_c),
        UNIT_TEST(integers_are_read_by_width_and_sign_at_any_address),
        UNIT_TEST(members_and_components_have_names),
        UNIT_TEST(sizes_count_elements),
        UNIT_TEST(a_signature_fits_the_drivers_sizes_or_shows_both),
        UNIT_TEST(mistakes_are_shown_at_their_column),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What the real NVRTC and nvcc make of a user's sources. */
#include "policy/base/clock.h"
#include "policy/match.h"
#include "preload/cuda/driver.h"
#include "preload/tuner/compile/build.h"
#include "preload/tuner/compile/early_start.h"
#include "preload/tuner/compile/nvrtc_compile.h"
#include "tests/unit/support/load.h"

#include <stdlib.h>

#define CC 90
#define MARK "\xEF\xBB\xBF"
#define KERNEL "extern \"C\" __global__ void k(int n) {}\n"
#define WAIT "asm volatile(\"griddepcontrol.wait;\" ::: \"memory\");"

static struct builder builder;

static void release_record(void *record)
{
    json_object_put(record);
}

/* The record of a build of own.cu, by a variant with these further keys. */
static json_object *compile(const char *source, const char *keys)
{
    unit_write("own.cu", source);
    const struct rule *rule = load_rule(unit_format("variants: {source: own.cu, %s}", keys));
    struct candidate candidate;
    candidate_first(&candidate, rule->variants, 0);
    struct build_inputs inputs;
    assert_int_equal(build_inputs_fill(&inputs, rule, &candidate), 0);
    struct kernel_names *names = kernel_names_new("k", "k");
    struct build build;
    build_compile(&build, &builder, &candidate, &(struct constant_values){0}, &inputs, names, CC);
    assert_true(build_finish(&build, &builder, CLOCK_NEVER));
    json_object *record = unit_defer(release_record, json_object_get(build.code.record));
    assert_true(record_text(record, "failure") || build.code.blob.size);
    build_clear(&build);
    kernel_names_free(names);
    build_inputs_clear(&inputs);
    return record;
}

static json_object *assert_compiled(json_object *record, bool by_nvcc)
{
    assert_string_equal(record_text_or(record, "failure", ""), "");
    assert_int_equal(record_flag(record, "nvcc"), by_nvcc);
    return record;
}

static void nvrtc_takes_files_with_byte_order_marks(void **state)
{
    (void)state;
    unit_write("near/a.h", MARK "#pragma once\n#include \"b.h\"\nconstexpr int a = b;\n");
    unit_write("near/b.h", "#pragma once\n#include \"../c.h\"\nconstexpr int b = c;\n");
    unit_write("c.h", MARK "constexpr int c = 3;\n");
    unit_write("first.h", MARK "#define NAMED <a.h>\n");
    assert_compiled(compile(MARK "#include \"near/a.h\"\n#include NAMED\n#include <cuda_fp16.h>\n"
                                 "static_assert(a == 3);" KERNEL,
                            "options: -I near -include first.h"),
                    false);
    unit_assert_contains(record_text_or(compile(MARK "\nstatic_assert(0);", ""), "failure", ""),
                         unit_format("%s(2)", unit_path("own.cu")));
}

static void one_name_may_lead_to_two_headers_with_marks(void **state)
{
    (void)state;
    unit_write("same.h", MARK "constexpr int outer = 1;\n");
    unit_write("near/same.h", MARK "constexpr int inner = 2;\n");
    unit_write("near/a.h", "#include \"same.h\"\n");
    assert_compiled(compile("#include \"same.h\"\n#include \"near/a.h\"\n"
                            "static_assert(outer + inner == 3);" KERNEL,
                            ""),
                    true);
}

static void nvcc_instantiates_the_named_kernel(void **state)
{
    (void)state;
    unit_write("my files, a/size.h", "constexpr int size = SIZE(1, 2);\n");
    json_object *record =
        compile("#include <ctime>\n#include <size.h>\n"
                "template <class T, int N> static __global__ void tile(T *x) { *x = N; }\n",
                "params: {N: 3}, kernel: 'tile<float, N * size>', "
                "options: ['-I my files, a', '-DSIZE(a,b)=b', --maxrregcount=32, -default-device]");
    assert_string_equal(record_text(assert_compiled(record, true), "function"),
                        "_Z4tileIfLi6EEvPT_");
}

static void both_compilers_name_the_kernel_of_each_launch(void **state)
{
    (void)state;
    for (int needs_nvcc = 0; needs_nvcc < 2; needs_nvcc++) {
        json_object *record = compile(
            unit_format("%stemplate <int N> __global__ void t(int *x) { *x = N; }\n",
                        needs_nvcc ? "#include <ctime>\n" : ""),
            "params: {N: 3}, launches: [{kernel: 't<N>'}, {kernel: 't<1>'}, {kernel: 't<N>'}]");
        assert_string_equal(record_text(assert_compiled(record, needs_nvcc), "function"),
                            "_Z1tILi3EEvPi _Z1tILi1EEvPi _Z1tILi3EEvPi");
    }
}

static void nvcc_takes_host_code_without_headers(void **state)
{
    (void)state;
    assert_compiled(compile(KERNEL "int main() { k<<<1, 1>>>(1); return cudaDeviceReset(); }", ""),
                    true);
}

/* A fork that starts the driver is slow, and under a tool with threads of its own it may hang. */
static void nvrtc_does_not_start_the_driver(void **state)
{
    (void)state;
    const char *program = unit_keep(realpath("/proc/self/exe", NULL));
    const char *simulated = unit_format("%.*s/../../sim/" DRIVER_SONAME,
                                        (int)(strrchr(program, '/') - program), program);
    struct error error = {0};
    assert_int_equal(driver_open(simulated, &error), 0);
    struct message code = MESSAGE_EMPTY;
    struct compilation compilation = {&builder.nvrtc, KERNEL, &(struct build_inputs){0}, .cc = CC};
    assert_int_equal(nvrtc_compile(&compilation, &code, &error), 0);
    message_clear(&code);
    assert_int_equal(driver.device_get_count(&(int){0}), CUDA_ERROR_NOT_INITIALIZED);
}

static bool is_safe(const char *ptx, const char *symbol)
{
    return early_start_is_safe(&(struct blob){(char *)ptx, strlen(ptx)}, symbol, CC);
}

static void only_coherent_loads_may_start_early(void **state)
{
    (void)state;
    json_object *record =
        compile("#define KERNEL extern \"C\" __global__ void\n#define I threadIdx.x\n"
                "KERNEL restricted(int *__restrict__ y, const int *__restrict__ x) {" WAIT
                "y[I] = x[I]; }\n"
                "KERNEL plain(int *y, const int *x) {" WAIT "y[I] = x[I]; }\n"
                "KERNEL by_ldg(int *y, const int *x) {" WAIT "y[I] = __ldg(x + I); }\n",
                "dependent_launch: true");
    const char *ptx = record_text_or(assert_compiled(record, false), "ptx", "");
    assert_true(is_safe(ptx, "plain"));
    assert_false(is_safe(ptx, "restricted"));
    assert_false(is_safe(ptx, "by_ldg"));
    assert_false(is_safe(ptx, "missing"));
}

static void a_non_coherent_load_is_found_in_any_form(void **state)
{
    (void)state;
    static const struct {
        const char *beside;
        const char *body;
        bool is_safe;
    } rows[] = {
        {"", "ld.global.u32 %r, [%a]; // ld.global.nc", true},
        {".entry other() { ld.global.nc.u32 %r, [%a]; }", "", true},
        {".entry other() {} .func f() { ld.global.nc.u32 %r, [%a]; }", "call f;", false},
        {"", "/* .entry other */ ld.global.ca.nc.L2::128B.v2.f32 {%r, %s}, [%a];", false},
        {"", "ldu.global.u32 %r, [%a];", false},
        {"", "@%p tex.1d.v4.s32.s32 {%r, %s, %t, %u}, [%a, {%i}];", false},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_int_equal(
            is_safe(unit_format(".version 8.0\n.target sm_90\n%s\n.entry k()\n{\n%s\n}",
                                rows[i].beside, rows[i].body),
                    "k"),
            rows[i].is_safe);
}

static int open_builder(void **state)
{
    (void)state;
    return builder_open_here(&builder, CC);
}

static int close_builder(void **state)
{
    (void)state;
    builder_clear(&builder);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(nvrtc_takes_files_with_byte_order_marks),
        UNIT_TEST(one_name_may_lead_to_two_headers_with_marks),
        UNIT_TEST(nvcc_instantiates_the_named_kernel),
        UNIT_TEST(both_compilers_name_the_kernel_of_each_launch),
        UNIT_TEST(nvcc_takes_host_code_without_headers),
        UNIT_TEST(nvrtc_does_not_start_the_driver),
        UNIT_TEST(only_coherent_loads_may_start_early),
        UNIT_TEST(a_non_coherent_load_is_found_in_any_form),
    };
    return cmocka_run_group_tests(tests, open_builder, close_builder);
}

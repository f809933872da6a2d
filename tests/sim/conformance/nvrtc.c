/* What the tuner expects of NVRTC. These checks are skipped where the loader does not find it. */
#include "tests/sim/conformance/gpu.h"

#include <dlfcn.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NVRTC(name) ((__typeof__(&(name)))nvrtc_function(#name))
#define EXPRESSION "outer::add<int, STEP * 2>"

static const char source[] = "namespace outer {\n"
                             "template <typename T, int N> __global__ void add(T *value, int)\n"
                             "{ *value += N; }\n"
                             "}\n";

static void *nvrtc_function(const char *symbol)
{
    char soname[32];
    snprintf(soname, sizeof soname, "libnvrtc.so.%d", CUDA_VERSION / 1000);
    void *library = dlopen(soname, RTLD_NOW);
    if (!library) {
        fprintf(stderr, "skipped: %s\n", dlerror());
        exit(CHECK_SKIPPED);
    }
    void *function = dlsym(library, symbol);
    check_require(EXPECT(function, "NVRTC lacks %s", symbol));
    return function;
}

static char *allocate(size_t size)
{
    char *bytes = calloc(size + 1, 1);
    check_require(EXPECT(bytes, "out of memory"));
    return bytes;
}

/* The log must hold the complaint; without one, compiling must succeed. */
static nvrtcProgram compile(const char *text, const char *kind, const char *complaint)
{
    int major, minor;
    REQUIRE(CU(cuDeviceGetAttribute)(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
    REQUIRE(CU(cuDeviceGetAttribute)(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0));
    char architecture[64];
    snprintf(architecture, sizeof architecture, "-arch=%s_%d%d", kind, major, minor);

    nvrtcProgram program;
    check_require(EXPECT_EQUAL(NVRTC(nvrtcCreateProgram)(&program, text, "add.cu", 0, NULL, NULL),
                               NVRTC_SUCCESS));
    NVRTC(nvrtcAddNameExpression)(program, EXPRESSION);
    nvrtcResult result =
        NVRTC(nvrtcCompileProgram)(program, 2, (const char *[]){architecture, "-DSTEP=3"});
    size_t size = 0;
    NVRTC(nvrtcGetProgramLogSize)(program, &size);
    char *log = allocate(size);
    NVRTC(nvrtcGetProgramLog)(program, log);
    bool as_expected =
        complaint ? result == NVRTC_ERROR_COMPILATION && strstr(log, complaint) : !result;
    EXPECT(as_expected, "compiling gave %d, and this log:\n%s", result, log);
    free(log);
    check_require(as_expected);
    return program;
}

static size_t cubin_size(nvrtcProgram program)
{
    size_t size = 0;
    EXPECT_EQUAL(NVRTC(nvrtcGetCUBINSize)(program, &size), NVRTC_SUCCESS);
    return size;
}

static void nvrtc_builds_a_named_template(void)
{
    nvrtcProgram program = compile(source, "sm", NULL);
    const char *symbol;
    check_require(EXPECT_EQUAL(NVRTC(nvrtcGetLoweredName)(program, EXPRESSION, &symbol), 0));
    EXPECT(strcmp(symbol, "_ZN5outer3addIiLi6EEEvPT_i") == 0, "the symbol is %s", symbol);

    char *cubin = allocate(cubin_size(program));
    EXPECT_EQUAL(NVRTC(nvrtcGetCUBIN)(program, cubin), NVRTC_SUCCESS);
    REQUIRE(CU(cuModuleLoadData)(&gpu.module, cubin));
    free(cubin);
    CUdeviceptr value = gpu_zeros(sizeof(int));
    REQUIRE(gpu_increment(gpu_kernel(symbol), value, gpu.stream));
    EXPECT_EQUAL(gpu_read_int(value), 6);
    NVRTC(nvrtcDestroyProgram)(&program);
}

static void nvrtc_needs_a_real_architecture_and_no_host_headers(void)
{
    nvrtcProgram program = compile(source, "compute", NULL);
    EXPECT_EQUAL(cubin_size(program), 0);
    NVRTC(nvrtcDestroyProgram)(&program);

    program = compile("#include <stdio.h>\n", "sm", "open source file \"stdio.h\"");
    NVRTC(nvrtcDestroyProgram)(&program);
}

static void nvrtc_refuses_a_byte_order_mark(void)
{
    char path[] = "/tmp/ktune-marked-XXXXXX";
    int file = mkstemp(path);
    check_require(EXPECT(file >= 0, "cannot make a header"));
    dprintf(file, "\xEF\xBB\xBF%s", source);
    close(file);
    char text[sizeof path + sizeof "#include \"\"\n"];
    snprintf(text, sizeof text, "#include \"%s\"\n", path);
    nvrtcProgram program = compile(text, "sm", path);
    NVRTC(nvrtcDestroyProgram)(&program);
    unlink(path);
}

const struct check nvrtc_checks[] = {
    CHECK(nvrtc_builds_a_named_template),
    CHECK(nvrtc_needs_a_real_architecture_and_no_host_headers),
    CHECK(nvrtc_refuses_a_byte_order_mark),
    {0},
};

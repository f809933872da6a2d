/* Images, modules and libraries, and the two kinds of handle that a launch may be given. */
#include "tests/sim/conformance/gpu.h"

#include <stdlib.h>
#include <string.h>

static void expect_name(const char *name)
{
    EXPECT(strcmp(name, GPU_SUM_SYMBOL) == 0, "the kernel is named %s", name);
}

static void expect_parameters(CUkernel kernel, CUfunction function)
{
    static const size_t expected[][2] = {{0, 1}, {8, 16}, {24, 8}};
    for (size_t i = 0; i <= COUNT(expected); i++) {
        size_t offset = 0, size = 0;
        CUresult result = kernel ? CU(cuKernelGetParamInfo)(kernel, i, &offset, &size)
                                 : CU(cuFuncGetParamInfo)(function, i, &offset, &size);
        if (i == COUNT(expected))
            EXPECT_RESULT(result, CUDA_ERROR_INVALID_VALUE);
        else if (EXPECT_RESULT(result, CUDA_SUCCESS))
            EXPECT(offset == expected[i][0] && size == expected[i][1],
                   "parameter %zu has %zu bytes at %zu", i, size, offset);
    }
}

static void a_kernel_is_not_a_function(void)
{
    CUlibrary library = gpu_library(gpu_image);
    CUkernel kernel = gpu_library_kernel(library, GPU_SUM_SYMBOL);
    const char *name;
    EXPECT_RESULT(CU(cuFuncGetName)(&name, (CUfunction)kernel), CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(CU(cuKernelGetName)(&name, kernel));
    expect_name(name);
    expect_parameters(kernel, NULL);

    CUresult (*get_library)(CUlibrary *, CUkernel) = gpu_function("cuKernelGetLibrary");
    CUlibrary owner;
    REQUIRE(get_library(&owner, kernel));
    EXPECT_EQUAL(owner, library);

    CUfunction function;
    REQUIRE(CU(cuKernelGetFunction)(&function, kernel));
    REQUIRE(CU(cuFuncGetName)(&name, function));
    expect_name(name);
    expect_parameters(NULL, function);

    CUmodule of_function, of_library;
    REQUIRE(CU(cuFuncGetModule)(&of_function, function));
    REQUIRE(CU(cuLibraryGetModule)(&of_library, library));
    EXPECT_EQUAL(of_function, of_library);

    CUfunction_attribute shared = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    int on_function, on_kernel;
    REQUIRE(CU(cuFuncSetAttribute)(function, shared, 64 << 10));
    REQUIRE(CU(cuFuncGetAttribute)(&on_function, shared, function));
    REQUIRE(CU(cuKernelGetAttribute)(&on_kernel, shared, kernel, 0));
    EXPECT_EQUAL(on_function, 64 << 10);
    EXPECT_EQUAL(on_kernel, 48 << 10);
}

static CUfunction enumerate_to(const char *symbol)
{
    CUfunction functions[32], found = NULL;
    unsigned count;
    REQUIRE(CU(cuModuleGetFunctionCount)(&count, gpu.module));
    check_require(EXPECT(count <= COUNT(functions), "the module has %u functions", count));
    REQUIRE(CU(cuModuleEnumerateFunctions)(functions, count, gpu.module));
    for (unsigned i = 0; i < count; i++) {
        const char *name;
        REQUIRE(CU(cuFuncGetName)(&name, functions[i]));
        if (strcmp(name, symbol) == 0)
            found = functions[i];
    }
    check_require(EXPECT(found, "%s is not among the module's %u functions", symbol, count));
    return found;
}

static bool is_loaded(CUfunction function)
{
    CUfunctionLoadingState state;
    REQUIRE(CU(cuFuncIsLoaded)(&state, function));
    return state == CU_FUNCTION_LOADING_STATE_LOADED;
}

static void listing_functions_does_not_load_them(void)
{
    CUfunction sum = enumerate_to(GPU_SUM_SYMBOL), trap = enumerate_to("conformance_trap");
    EXPECT_EQUAL(is_loaded(sum), false);
    REQUIRE(CU(cuFuncLoad)(sum));
    EXPECT_EQUAL(is_loaded(sum), true);
    EXPECT_EQUAL(is_loaded(trap), false);
    EXPECT_EQUAL(gpu_kernel("conformance_trap"), trap);
    EXPECT_EQUAL(is_loaded(trap), true);
}

static void expect_increment(const void *image)
{
    CUdeviceptr value = gpu_zeros(sizeof(int));
    CUlibrary library = gpu_library(image);
    CUkernel kernel = gpu_library_kernel(library, "conformance_increment");
    REQUIRE(gpu_increment((CUfunction)kernel, value, gpu.stream));
    EXPECT_EQUAL(gpu_read_int(value), 1);
    REQUIRE(CU(cuLibraryUnload)(library));
}

static void a_fatbin_loads_wrapped_or_copied(void)
{
    struct {
        uint32_t magic;
        uint16_t version, header_size;
        uint64_t body_size;
    } header;
    memcpy(&header, gpu_image, sizeof header);
    EXPECT_EQUAL(header.magic, 0xba55ed50);
    size_t size = header.header_size + header.body_size;
    check_require(EXPECT_EQUAL(size, (uintptr_t)gpu_image_end - (uintptr_t)gpu_image));

    char *copy = malloc(size);
    check_require(EXPECT(copy, "out of memory"));
    expect_increment(memcpy(copy, gpu_image, size));
    free(copy);

    const struct {
        uint32_t magic, version;
        const void *fatbin, *unused;
    } wrapper = {0x466243b1, 1, gpu_image, NULL};
    expect_increment(&wrapper);
}

static int last_of_scaled_table(CUfunction function)
{
    CUdeviceptr out = gpu_zeros(4 * sizeof(int));
    REQUIRE(gpu_run(function, 4, (void *[]){&out}));
    return gpu_read_int(out + 3 * sizeof(int));
}

static void each_load_has_its_own_variables(void)
{
    CUlibrary library = gpu_library(gpu_image);
    CUdeviceptr address;
    size_t size;
    REQUIRE(CU(cuLibraryGetGlobal)(&address, &size, library, "scale"));
    EXPECT_EQUAL(size, sizeof(int));
    gpu_write(address, &(int){10}, sizeof(int));
    REQUIRE(CU(cuModuleGetGlobal)(&address, &size, gpu.module, "scale"));
    gpu_write(address, &(int){3}, sizeof(int));

    const char *symbol = "conformance_scale_table";
    EXPECT_EQUAL(last_of_scaled_table((CUfunction)gpu_library_kernel(library, symbol)), 40);
    EXPECT_EQUAL(last_of_scaled_table(gpu_kernel(symbol)), 12);
    EXPECT_RESULT(CU(cuModuleGetGlobal)(&address, &size, gpu.module, "absent"),
                  CUDA_ERROR_NOT_FOUND);
}

const struct check code_checks[] = {
    CHECK(a_kernel_is_not_a_function),
    CHECK(listing_functions_does_not_load_them),
    CHECK(a_fatbin_loads_wrapped_or_copied),
    CHECK(each_load_has_its_own_variables),
    {0},
};

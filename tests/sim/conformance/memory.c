/* What the driver tells about a pointer, which decides how much of its memory is captured. */
#include "tests/sim/conformance/allocators.h"
#include "tests/sim/conformance/gpu.h"

#include <string.h>

static void expect_range(CUdeviceptr address, CUdeviceptr expected_start, size_t expected_size)
{
    CUdeviceptr start;
    size_t size;
    if (EXPECT_RESULT(CU(cuMemGetAddressRange)(&start, &size, address), CUDA_SUCCESS)) {
        EXPECT_EQUAL(start, expected_start);
        EXPECT_EQUAL(size, expected_size);
    }
}

static bool has_range(CUdeviceptr address)
{
    return CU(cuMemGetAddressRange)(&(CUdeviceptr){0}, &(size_t){0}, address) == CUDA_SUCCESS;
}

static void a_pointer_leads_to_its_allocation(void)
{
    for (const struct allocator *allocator = allocators; allocator->name; allocator++) {
        check_case(allocator->name);
        CUdeviceptr start = allocator->allocate(2 * GPU_PAGE);
        expect_range(start + 2 * GPU_PAGE - 1, start, 2 * GPU_PAGE);
    }

    check_case("small neighbours");
    CUdeviceptr first = gpu_zeros(1000), second = gpu_zeros(1000);
    expect_range(first + 999, first, 1000);
    expect_range(second, second, 1000);

    check_case("a __device__ array");
    CUdeviceptr table;
    size_t size;
    REQUIRE(CU(cuModuleGetGlobal)(&table, &size, gpu.module, "table"));
    expect_range(table + sizeof(int), table, 4 * sizeof(int));

    check_case("no device pointer");
    EXPECT_EQUAL(has_range((CUdeviceptr)&size), false);
    EXPECT_EQUAL(has_range(12345), false);
}

/* As PyTorch's expandable segments are laid out. */
static void chunks_share_their_reservation(void)
{
    const size_t chunk = 2 * GPU_PAGE, whole = 16 * GPU_PAGE;
    CUdeviceptr reservation = gpu_reserve(whole, 0), first = reservation + chunk;
    for (size_t i = 0; i < 3; i++)
        gpu_map_new(first + i * chunk, chunk);

    for (size_t i = 0; i < 3; i++) {
        CUdeviceptr address = first + i * chunk + 100, range_start;
        size_t range_size;
        expect_range(address, first + i * chunk, chunk);
        REQUIRE(CU(cuPointerGetAttribute)(&range_start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                          address));
        REQUIRE(CU(cuPointerGetAttribute)(&range_size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, address));
        EXPECT_EQUAL(range_start, reservation);
        EXPECT_EQUAL(range_size, whole);
    }
    EXPECT_EQUAL(has_range(first - 1), false);
    EXPECT_EQUAL(has_range(first + 3 * chunk), false);

    CUdeviceptr copy = gpu_zeros(3 * chunk);
    gpu_write(first + 2 * chunk, &(int){7}, sizeof(int));
    REQUIRE(CU(cuMemcpyAsync)(copy, first, 3 * chunk, gpu.stream));
    EXPECT_EQUAL(gpu_read_int(copy + 2 * chunk), 7);
}

static unsigned attribute_of(CUpointer_attribute attribute, CUdeviceptr address)
{
    unsigned value = 0;
    EXPECT_RESULT(CU(cuPointerGetAttribute)(&value, attribute, address), CUDA_SUCCESS);
    return value;
}

static void a_pointer_tells_its_kind_of_memory(void)
{
    for (const struct allocator *allocator = allocators; allocator->name; allocator++) {
        check_case(allocator->name);
        CUdeviceptr address = allocator->allocate(GPU_PAGE) + 100;
        bool is_managed = strcmp(allocator->name, "cuMemAllocManaged") == 0;
        bool is_pinned = strcmp(allocator->name, "cuMemAllocHost") == 0;
        EXPECT_EQUAL(attribute_of(CU_POINTER_ATTRIBUTE_IS_MANAGED, address), is_managed);
        if (!is_managed)
            EXPECT_EQUAL(attribute_of(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address),
                         is_pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
        if (!is_managed && !is_pinned)
            EXPECT_EQUAL(attribute_of(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address), 0);
        CUmemoryPool pool = NULL;
        CU(cuPointerGetAttribute)(&pool, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, address);
        EXPECT_EQUAL(pool != NULL, strcmp(allocator->name, "cuMemAllocAsync") == 0);
    }
}

/* A snapshot copies through such a mapping. */
static void a_second_mapping_outlasts_the_first(void)
{
    CUdeviceptr first = gpu_reserve(GPU_PAGE, 0), second = gpu_reserve(GPU_PAGE, 0);
    CUdeviceptr copy = gpu_zeros(sizeof(int));
    REQUIRE(CU(cuMemRelease)(gpu_map_new(first, GPU_PAGE)));
    gpu_write(first, &(int){7}, sizeof(int));

    struct blocker blocker = gpu_block();
    CUmemGenericAllocationHandle handle;
    REQUIRE(CU(cuMemRetainAllocationHandle)(&handle, (void *)first));
    gpu_map(second, GPU_PAGE, handle, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    REQUIRE(CU(cuMemcpyAsync)(copy, second, sizeof(int), blocker.stream));
    REQUIRE(CU(cuMemUnmap)(first, GPU_PAGE));
    gpu_unblock(blocker);
    EXPECT_EQUAL(gpu_read_int(copy), 7);
}

const struct check memory_checks[] = {
    CHECK(a_pointer_leads_to_its_allocation),
    CHECK(chunks_share_their_reservation),
    CHECK(a_pointer_tells_its_kind_of_memory),
    CHECK(a_second_mapping_outlasts_the_first),
    {0},
};

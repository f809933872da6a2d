/* A second process can stand in at the first one's addresses, and its accidents stay its own. */
#include "tests/sim/conformance/allocators.h"
#include "tests/sim/conformance/child.h"
#include "tests/sim/conformance/gpu.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define RESERVATION_ALIGNMENT ((size_t)32 << 20)
/* The environment variables that carry a role's arguments. */
#define ADDRESS "CONFORMANCE_ADDRESS"
#define DESCRIPTOR "CONFORMANCE_DESCRIPTOR"

enum {
    ROLE_LIMIT_MS = 5000,
    /* An address is only a hint, and the second process may have something of its own there. */
    ADDRESS_MISSED = 3,
    ATTEMPTS = 3,
    FIRST_VALUE = 41,
};

static void pass(const char *variable, unsigned long long number)
{
    char text[32];
    snprintf(text, sizeof text, "%llu", number);
    setenv(variable, text, true);
}

static void pass_descriptor(int descriptor)
{
    fcntl(descriptor, F_SETFD, 0);
    pass(DESCRIPTOR, (unsigned)descriptor);
}

static unsigned long long receive(const char *variable)
{
    const char *text = getenv(variable);
    return EXPECT(text, "%s is not set", variable) && text ? strtoull(text, NULL, 10) : 0;
}

static int play(const char *role)
{
    return child_wait(child_start(role), ROLE_LIMIT_MS);
}

static CUresult run_increment(CUdeviceptr address)
{
    return gpu_run(gpu_kernel("conformance_increment"), 1, (void *[]){&address, &(int){1}});
}

static CUdeviceptr import_copy(int descriptor)
{
    CUmemGenericAllocationHandle handle;
    REQUIRE(CU(cuMemImportFromShareableHandle)(&handle, (void *)(intptr_t)descriptor,
                                               gpu_shareable.requestedHandleTypes));
    CUdeviceptr snapshot = gpu_reserve(GPU_PAGE, 0);
    gpu_map(snapshot, GPU_PAGE, handle, CU_MEM_ACCESS_FLAGS_PROT_READ);
    return snapshot;
}

static void replay(void)
{
    CUdeviceptr address = receive(ADDRESS), wanted = address - address % RESERVATION_ALIGNMENT;
    if (gpu_reserve(RESERVATION_ALIGNMENT, wanted) != wanted)
        exit(ADDRESS_MISSED);
    gpu_map_new(address - address % GPU_PAGE, GPU_PAGE);

    CUdeviceptr snapshot = import_copy((int)receive(DESCRIPTOR));
    REQUIRE(CU(cuMemcpyAsync)(address, snapshot, sizeof(int), gpu.stream));
    REQUIRE(run_increment(address));
    EXPECT_EQUAL(gpu_read_int(address), FIRST_VALUE + 1);
}

/* Gives a descriptor, which is all that keeps the copy alive. */
static int export_copy(CUdeviceptr address)
{
    CUdeviceptr snapshot = gpu_reserve(GPU_PAGE, 0);
    CUmemGenericAllocationHandle handle = gpu_map_new(snapshot, GPU_PAGE);
    REQUIRE(CU(cuMemcpyAsync)(snapshot, address, sizeof(int), gpu.stream));
    REQUIRE(CU(cuStreamSynchronize)(gpu.stream));
    int descriptor;
    REQUIRE(CU(cuMemExportToShareableHandle)(&descriptor, handle,
                                             gpu_shareable.requestedHandleTypes, 0));
    REQUIRE(CU(cuMemUnmap)(snapshot, GPU_PAGE));
    REQUIRE(CU(cuMemRelease)(handle));
    return descriptor;
}

static void a_second_process_replays_at_the_same_address(void)
{
    for (const struct allocator *allocator = allocators; allocator->name; allocator++) {
        check_case(allocator->name);
        CUdeviceptr address = allocator->allocate(GPU_PAGE) + 4096;
        gpu_write(address, &(int){FIRST_VALUE}, sizeof(int));
        int descriptor = export_copy(address), status = ADDRESS_MISSED;
        pass(ADDRESS, address);
        pass_descriptor(descriptor);
        for (int attempt = 0; attempt < ATTEMPTS && status == ADDRESS_MISSED; attempt++)
            status = play("replay");
        close(descriptor);
        if (EXPECT(status != ADDRESS_MISSED, "%#llx could not be reserved", address))
            EXPECT_EQUAL(status, EXIT_SUCCESS);
        EXPECT_EQUAL(gpu_read_int(address), FIRST_VALUE);
    }
}

/* Sends the descriptor, or for -1 gives the one that has been sent. */
static int exchange_descriptor(int socket, int descriptor)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptor)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *header = (struct cmsghdr *)control;
    *header = (struct cmsghdr){CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    ssize_t size =
        descriptor < 0 ? recvmsg(socket, &message, MSG_DONTWAIT) : sendmsg(socket, &message, 0);
    check_require(EXPECT_EQUAL(size, 1));
    memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
    return descriptor;
}

static void export_and_end(void)
{
    CUdeviceptr value = gpu_zeros(sizeof(int));
    gpu_write(value, &(int){FIRST_VALUE}, sizeof(int));
    exchange_descriptor((int)receive(DESCRIPTOR), export_copy(value));
    REQUIRE(CU(cuDevicePrimaryCtxReset)(0));
}

/* A tuner goes on with a snapshot after the application has reset its GPU, or has ended. */
static void exported_memory_outlives_its_creator(void)
{
    int ends[2];
    check_require(EXPECT_EQUAL(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0));
    pass_descriptor(ends[1]);
    check_require(EXPECT_EQUAL(play("export_and_end"), EXIT_SUCCESS));
    /* Memory that had been freed might be given out again here. */
    gpu_zeros(2 * GPU_PAGE);
    EXPECT_EQUAL(gpu_read_int(import_copy(exchange_descriptor(ends[0], -1))), FIRST_VALUE);
}

static void expect_sticky(CUresult error)
{
    EXPECT_RESULT(CU(cuStreamSynchronize)(gpu.stream), error);
    EXPECT_RESULT(CU(cuCtxSynchronize)(), error);
    EXPECT_RESULT(CU(cuMemAlloc)(&(CUdeviceptr){0}, 1), error);
}

static void touch_unmapped_memory(void)
{
    EXPECT_RESULT(run_increment(gpu_reserve(GPU_PAGE, 0)), CUDA_ERROR_ILLEGAL_ADDRESS);
    expect_sticky(CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void misalign(void)
{
    CUdeviceptr out = gpu_zeros(64), in = out + 20;
    EXPECT_RESULT(gpu_run(gpu_kernel("conformance_copy_wide"), 1, (void *[]){&out, &in}),
                  CUDA_ERROR_MISALIGNED_ADDRESS);
    expect_sticky(CUDA_ERROR_MISALIGNED_ADDRESS);
}

static void trap(void)
{
    CUresult result = gpu_run(gpu_kernel("conformance_trap"), 1, NULL);
    if (EXPECT(result, "a trap was no error"))
        expect_sticky(result);
}

static void expect_untouched(struct blocker blocker, CUdeviceptr value)
{
    EXPECT_RESULT(CU(cuStreamQuery)(blocker.stream), CUDA_ERROR_NOT_READY);
    gpu_unblock(blocker);
    REQUIRE(run_increment(value));
    EXPECT_EQUAL(gpu_read_int(value), 1);
}

static void a_fault_stays_in_its_process(void)
{
    static const char *const roles[] = {"touch_unmapped_memory", "misalign", "trap"};
    for (size_t i = 0; i < COUNT(roles); i++) {
        check_case(roles[i]);
        CUdeviceptr value = gpu_zeros(sizeof(int));
        struct blocker blocker = gpu_block();
        EXPECT_EQUAL(play(roles[i]), EXIT_SUCCESS);
        expect_untouched(blocker, value);
    }
}

static void hang(void)
{
    struct blocker blocker = gpu_block();
    EXPECT_EQUAL(write((int)receive(DESCRIPTOR), "!", 1), 1);
    CU(cuStreamSynchronize)(blocker.stream);
}

static void a_hang_dies_with_its_process(void)
{
    int ends[2];
    check_require(EXPECT_EQUAL(pipe(ends), 0));
    pass_descriptor(ends[1]);
    CUdeviceptr value = gpu_zeros(sizeof(int));
    struct blocker blocker = gpu_block();
    pid_t child = child_start("hang");
    check_require(EXPECT(child > 0, "the second process did not start"));
    struct pollfd hanging = {.fd = ends[0], .events = POLLIN};
    EXPECT(poll(&hanging, 1, ROLE_LIMIT_MS) == 1, "the second process's kernel did not start");
    kill(child, SIGKILL);
    EXPECT_EQUAL(child_wait(child, ROLE_LIMIT_MS), CHILD_KILLED + SIGKILL);
    expect_untouched(blocker, value);
}

/* Why the sandbox is a process. */
static void a_fault_reaches_every_context_of_its_process(void)
{
    struct gpu first = gpu;
    CUdeviceptr value = gpu_zeros(sizeof(int));
    CUfunction increment = gpu_kernel("conformance_increment");
    CUresult (*create)(CUcontext *, unsigned, CUdevice) = gpu_function("cuCtxCreate_v2");
    REQUIRE(create(&gpu.context, 0, 0));
    REQUIRE(CU(cuModuleLoadData)(&gpu.module, gpu_image));
    gpu.stream = gpu_stream();
    touch_unmapped_memory();

    gpu = first;
    REQUIRE(CU(cuCtxSetCurrent)(gpu.context));
    EXPECT_RESULT(gpu_run(increment, 1, (void *[]){&value, &(int){1}}), CUDA_ERROR_ILLEGAL_ADDRESS);
}

const struct check sandbox_checks[] = {
    CHECK(a_second_process_replays_at_the_same_address),
    CHECK(exported_memory_outlives_its_creator),
    CHECK(a_fault_stays_in_its_process),
    CHECK(a_hang_dies_with_its_process),
    CHECK(a_fault_reaches_every_context_of_its_process),
    {0},
};

const struct check sandbox_roles[] = {
    CHECK(replay),
    CHECK(touch_unmapped_memory),
    CHECK(misalign),
    CHECK(trap),
    CHECK(hang),
    CHECK(export_and_end),
    {0},
};

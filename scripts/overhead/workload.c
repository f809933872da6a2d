#include "scripts/overhead/workload.h"

#include "scripts/overhead/sink.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* No variant has this block, so a redirected launch shows. */
#define BLOCK 24
#define ELEMENTS (BLOCK << 13)
#define LENGTHS 4096 /* These lie in one bucket. Further sizes differ in their grids. */
#define ROWS 512
#define COLUMNS 256
#define ALLOCATION_STEP 512 /* That of PyTorch's allocator. */

#define SOFTMAX "_ZN4aten19cunn_SoftMaxForwardILi4EfffNS_22SoftMaxForwardEpilogueEEEvPT2_PKT0_i"

static const struct kind {
    const char *name;
    int count;
} kinds[] = {{"ruled", 10}, {"plain", 90}};

void workload_check(CUresult result, const char *call)
{
    if (result != CUDA_SUCCESS)
        errx(1, "%s gave error %d", call, result);
}

void workload_run(const struct workload *workload, PFN_cuLaunchKernel_v4000 launch, size_t done,
                  int launches)
{
    const struct workload own = *workload;
    struct operands now;
    float factor = 2;
    void *arguments[] = {&now.out, &now.in, &now.n, &factor};
    unsigned results = CUDA_SUCCESS;
    size_t function = done % own.count;
    size_t turn = done % own.operand_count;
    while (launches-- > 0) {
        now = own.operands[turn];
        results |= launch(own.functions[function], now.grid, 1, 1, BLOCK, 1, 1, 0, own.stream,
                          arguments, NULL);
        function = function + 1 < own.count ? function + 1 : 0;
        turn = turn + 1 < own.operand_count ? turn + 1 : 0;
    }
    workload_check(results, "a launch");
}

static CUdeviceptr make_buffer(void)
{
    static float values[ELEMENTS];
    for (int i = 0; i < ELEMENTS; i++)
        values[i] = (float)(i % 61) / 32;
    CUdeviceptr buffer;
    CHECK(cuMemAlloc(&buffer, sizeof values));
    CHECK(cuMemcpyHtoD(buffer, values, sizeof values));
    return buffer;
}

static void make_operands(struct workload *workload, const struct plan *plan, bool is_softmax)
{
    int count = plan->buffers * plan->sizes;
    workload->operand_count = (size_t)count;
    workload->operands = calloc(workload->operand_count, sizeof *workload->operands);
    if (!workload->operands)
        err(1, "cannot list the operands");
    CUdeviceptr out = make_buffer();
    CUdeviceptr in = make_buffer();
    for (int i = 0; i < count; i++) {
        int size = i % plan->sizes;
        int n = is_softmax ? COLUMNS - size % 16 * 4 : ELEMENTS - size % LENGTHS * 16;
        int grid = is_softmax ? ROWS + size / 16 : (n + BLOCK - 1) / BLOCK + size / LENGTHS;
        CUdeviceptr shift = (CUdeviceptr)(i / plan->sizes) * ALLOCATION_STEP;
        workload->operands[i] = (struct operands){out + shift, in + 3 * shift, n, grid};
    }
}

static CUfunction find(CUlibrary library, const char *name, const struct plan *plan)
{
    CUkernel kernel;
    CUfunction function;
    CHECK(cuLibraryGetKernel(&kernel, library, name));
    CHECK(cuKernelGetFunction(&function, kernel));
    return plan->as_kernels ? (CUfunction)kernel : function;
}

/* Only a launch that is tuned needs a real result. */
static void introduce(struct workload *workload, CUfunction function, const char *kind,
                      const struct plan *plan)
{
    bool has_rule = strcmp(kind, "plain") != 0;
    struct workload one = *workload;
    one.functions = &function;
    one.count = 1;
    sink_swallow(!has_rule);
    workload_run(&one, cuLaunchKernel, 0, 1);
    sink_swallow(true);
    for (size_t i = 0; i < one.operand_count; i++) {
        workload_run(&one, cuLaunchKernel, i, 1);
        if ((sink_last_block() != BLOCK) != has_rule)
            errx(1, "a %s kernel is %sredirected", kind, has_rule ? "not " : "");
    }
    if (strcmp(kind, plan->kind) != 0 || (workload->count && !plan->in_turn))
        return;
    workload->functions =
        reallocarray(workload->functions, workload->count + 1, sizeof *workload->functions);
    if (!workload->functions)
        err(1, "cannot list the functions");
    workload->functions[workload->count++] = function;
}

static void add_module(struct workload *workload, const struct plan *plan, bool is_softmax)
{
    CUlibrary library;
    CHECK(cuLibraryLoadFromFile(&library, plan->image, NULL, NULL, 0, NULL, NULL, 0));
    if (is_softmax) {
        introduce(workload, find(library, SOFTMAX, plan), plan->kind, plan);
        return;
    }
    for (const struct kind *kind = kinds; kind < kinds + sizeof kinds / sizeof *kinds; kind++) {
        for (int i = 0; i < (plan->modules > 1 ? kind->count : 1); i++) {
            char name[32];
            snprintf(name, sizeof name, "%s_%d", kind->name, i);
            introduce(workload, find(library, name, plan), kind->name, plan);
        }
    }
}

void workload_start(struct workload *workload, const struct plan *plan)
{
    bool is_softmax = strcmp(plan->kind, "softmax") == 0;
    *workload = (struct workload){0};
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&workload->context, 0));
    CHECK(cuCtxSetCurrent(workload->context));
    if (plan->own_stream)
        CHECK(cuStreamCreate(&workload->stream, CU_STREAM_DEFAULT));
    make_operands(workload, plan, is_softmax);
    for (int i = 0; i < plan->modules; i++)
        add_module(workload, plan, is_softmax);
    if (!workload->count)
        errx(2, "there is no kernel of the kind `%s`", plan->kind);
    CHECK(cuCtxSynchronize());
}

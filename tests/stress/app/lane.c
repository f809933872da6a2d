#include "tests/stress/app/lane.h"

#include "tests/stress/probe/probe.h"

#include <stdio.h>
#include <string.h>

#define THREADS 8

void lane_check(CUresult result, const char *call)
{
    if (result != CUDA_SUCCESS)
        errx(1, "%s gave error %d", call, result);
}

struct lane lane_new(void)
{
    struct lane lane = {0};
    CUcontext context;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuStreamCreate(&lane.stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuMemAlloc(&lane.x, (THREADS + 1) * sizeof(float)));
    CHECK(cuMemsetD32Async(lane.x, 0, THREADS + 1, lane.stream));
    lane.seen = lane.x + THREADS * sizeof(float);
    return lane;
}

struct code lane_load(void)
{
    struct code code;
    CHECK(cuModuleLoad(&code.module, "code/original.cubin"));
    CHECK(cuModuleGetFunction(&code.function, code.module, "advance"));
    return code;
}

CUresult lane_try(struct lane *lane, struct code code, int tag)
{
    probe_watch(true);
    CUresult result = cuLaunchKernel(code.function, 1, 1, 1, THREADS, 1, 1, 0, lane->stream,
                                     (void *[]){&lane->x, &lane->seen, &tag}, NULL);
    probe_watch(false);
    lane->launches += result == CUDA_SUCCESS;
    return result;
}

void lane_launch(struct lane *lane, struct code code, int tag)
{
    CHECK(lane_try(lane, code, tag));
}

enum mark lane_finish(const struct lane *lane)
{
    struct {
        float x[THREADS];
        int seen;
    } found;
    CHECK(cuMemcpyDtoHAsync(&found, lane->x, sizeof found, lane->stream));
    CHECK(cuStreamSynchronize(lane->stream));
    for (int i = 0; i < THREADS; i++)
        if (found.x[i] != (float)lane->launches)
            errx(1, "element %d is %g after %ld launches", i, found.x[i], lane->launches);
    return (enum mark)found.seen;
}

long lane_count_logged(const char *text)
{
    FILE *log = fopen("log.txt", "re");
    long count = 0;
    for (char line[1024]; log && fgets(line, sizeof line, log);)
        count += strstr(line, text) != NULL;
    if (log)
        fclose(log);
    return count;
}

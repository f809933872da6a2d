/* Work that makes a stream wait for the host. */
#include "tests/sim/driver/context.h"
#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/graph.h"
#include "tests/sim/driver/memory.h"
#include "tests/sim/driver/stream.h"

#include <unistd.h>

enum {
    POLL_US = 100
};

struct host_call {
    CUhostFn function;
    void *argument;
};

struct value_wait {
    CUdeviceptr address;
    uint64_t value; /* A narrower one lies in the upper bits, so that it wraps around alike. */
    size_t size;
    unsigned comparison;
};

static CUresult run_host_call(struct sim_work *work, CUstream stream)
{
    (void)stream;
    const struct host_call *call = (const void *)work->data;
    call->function(call->argument);
    return CUDA_SUCCESS;
}

struct sim_work *sim_host_call_new(CUhostFn function, void *argument)
{
    struct host_call call = {function, argument};
    return sim_work_new(run_host_call, &call, sizeof call, 0);
}

CUresult sim_stream_call_host(CUstream stream, CUhostFn function, void *argument)
{
    CUresult result = function ? sim_stream_resolve(&stream) : CUDA_ERROR_INVALID_VALUE;
    return result ? result : sim_stream_submit(stream, sim_host_call_new(function, argument));
}

static bool is_satisfied(const struct value_wait *wait)
{
    bool is_wide = wait->size == sizeof(uint64_t);
    uint64_t seen =
        is_wide
            ? __atomic_load_n((const uint64_t *)wait->address, __ATOMIC_ACQUIRE)
            : (uint64_t)__atomic_load_n((const uint32_t *)wait->address, __ATOMIC_ACQUIRE) << 32;
    switch (wait->comparison) {
    case CU_STREAM_WAIT_VALUE_GEQ:
        return (int64_t)(seen - wait->value) >= 0;
    case CU_STREAM_WAIT_VALUE_EQ:
        return seen == wait->value;
    case CU_STREAM_WAIT_VALUE_AND:
        return seen & wait->value;
    default:
        return ~(seen | wait->value) >> (is_wide ? 0 : 32);
    }
}

static CUresult run_value_wait(struct sim_work *work, CUstream stream)
{
    const struct value_wait *wait = (const void *)work->data;
    for (;; usleep(POLL_US)) {
        pthread_mutex_lock(&sim_lock);
        bool readable = sim_memory_allows(wait->address, wait->size, false);
        bool over = !readable || sim_context_status(stream->context) || is_satisfied(wait);
        pthread_mutex_unlock(&sim_lock);
        if (over)
            return readable ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_ADDRESS;
    }
}

static CUresult submit_wait(CUstream stream, struct value_wait wait)
{
    if (wait.comparison > CU_STREAM_WAIT_VALUE_NOR || wait.address % wait.size ||
        !sim_memory_allows(wait.address, wait.size, false))
        return CUDA_ERROR_INVALID_VALUE;
    CUresult result = sim_stream_resolve(&stream);
    if (result)
        return result;
    return sim_stream_submit(stream, sim_work_new(run_value_wait, &wait, sizeof wait, 0));
}

CUresult sim_stream_await_value(CUstream stream, CUdeviceptr address, cuuint32_t value,
                                unsigned flags)
{
    return submit_wait(stream,
                       (struct value_wait){address, (uint64_t)value << 32, sizeof value, flags});
}

CUresult sim_stream_await_wide_value(CUstream stream, CUdeviceptr address, cuuint64_t value,
                                     unsigned flags)
{
    return submit_wait(stream, (struct value_wait){address, value, sizeof value, flags});
}

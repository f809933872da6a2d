#include "preload/library/tuning/make_room.h"

#include "policy/base/clock.h"
#include "preload/library/core/close_on_fork.h"
#include "preload/library/core/state.h"
#include "preload/library/objects/scratch_pool.h"
#include "preload/library/tuning/background_job.h"
#include "preload/library/tuning/idle_tuners.h"

#include <errno.h>
#include <pthread.h>

#define OTHER_PROCESS_MS 2000

/* Allocations that fail together must all see the memory come back. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* False unless another process has had a job on that GPU. */
static bool stop_other_process(const CUdevice *device)
{
    CUdevice current;
    CUuuid gpu;
    if ((!device && driver.context_get_device(&current) != CUDA_SUCCESS) ||
        driver.device_get_uuid(&gpu, device ? *device : current) != CUDA_SUCCESS)
        return false;
    struct cache_lock gpu_lock;
    close_on_fork_lock_gpu(&gpu_lock, &gpu);
    double started = clock_now_ms();
    bool is_held = !cache_lock_try(&gpu_lock);
    while (!cache_lock_try(&gpu_lock) && clock_now_ms() < started + OTHER_PROCESS_MS) {
        cache_lock_ask(&gpu_lock);
        clock_back_off(started);
    }
    close_on_fork_lock_close(&gpu_lock, false);
    return is_held;
}

bool make_room(const CUdevice *device, size_t size, unsigned stop_count)
{
    if (!process_state.policy || process_state.profiling)
        return false;
    int saved_errno = errno;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&lock);
    if (background_job_give_way(size) ||
        (options_get()->mode == MODE_TUNE && stop_other_process(device)))
        idle_tuners_stop_count++;
    if (scratch_pool_give_back(NULL))
        idle_tuners_stop_count++;
    background_job_resume_soon();
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return idle_tuners_stop_all(stop_count);
}

static void unlock_in_child(void)
{
    pthread_mutex_init(&lock, NULL);
}

/* Not on first use, since a fork that is under way skips new handlers. */
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, unlock_in_child);
}

#include "preload/tuner/supervisor/sharing.h"

#include "policy/base/clock.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

/* Credit that has built up lets the trials run without a pause for about this long, or for one
 * order if that is longer. */
#define MOST_CREDIT_MS 1000

#define MOST_GAINED_SHARE 0.25

#define LOWEST_PRIORITY 19
#define THREADS_PER_CORE 2

void gpu_allowance_begin(struct gpu_allowance *allowance, const struct request *request)
{
    *allowance = (struct gpu_allowance){
        .share = request->is_background && request->gpu_share < 1 ? request->gpu_share : 0,
        .credit_ms = request->gpu_credit_ms,
        .counted_until_ms = clock_now_ms() + request->gpu_share_delay_ms,
    };
}

void gpu_allowance_spend(struct gpu_allowance *allowance, double ms)
{
    allowance->credit_ms -= ms;
    allowance->spent_ms += ms;
}

double gpu_allowance_delay_ms(struct gpu_allowance *allowance, double ms)
{
    if (allowance->share <= 0)
        return 0;
    double now = fmax(clock_now_ms(), allowance->counted_until_ms);
    allowance->credit_ms =
        fmin(allowance->credit_ms + (now - allowance->counted_until_ms) * allowance->share,
             fmax(MOST_CREDIT_MS, ms));
    allowance->counted_until_ms = now;
    return fmax(ms - allowance->credit_ms, 0) / allowance->share;
}

void gpu_allowance_add_gain(struct gpu_allowance *allowance, double kernel_share, double speedup)
{
    double saved = fmin(kernel_share, 1) * (1 - 1 / speedup);
    if (allowance->share <= 0 || !(saved > 0))
        return;
    gpu_allowance_delay_ms(allowance, 0);
    allowance->counted_until_ms = clock_now_ms();
    allowance->share += fmin(saved / 2, MOST_GAINED_SHARE);
}

/* A rank that is bound to one core keeps it busy, and the tuner would starve there. The system
 * still holds it to the cores of the job. */
static void leave_single_core(void)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) < 0 || CPU_COUNT(&cores) > THREADS_PER_CORE)
        return;
    for (int core = 0; core < CPU_SETSIZE; core++)
        CPU_SET(core, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
}

void sharing_yield_cores(void)
{
    setpriority(PRIO_PROCESS, 0, LOWEST_PRIORITY);
    /* Linux may share the cores among sessions first, and the tuner leads its own. */
    int descriptor = open("/proc/self/autogroup", O_WRONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        dprintf(descriptor, "%d", LOWEST_PRIORITY);
        close(descriptor);
    }
    leave_single_core();
}

double sharing_compilers_ms(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e3 +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e3;
}

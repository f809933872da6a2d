#include "tests/differential/pool.h"

#include "policy/base/clock.h"
#include "tests/differential/cases.h"
#include "tests/differential/comparison.h"
#include "tests/differential/generator/generator.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* A fault leaves the context unusable, so a worker ends at its first failure. */
    STATUS_REPORTED = 3,
    POLL_US = 20000,
    /* From this many seeds on, a run that misses a transformation has stopped testing it. */
    SEEDS_FOR_COVERAGE = 20,
};

struct shared {
    atomic_ulong next_item;
    struct tally tally;
    struct progress progress[MOST_JOBS];
};

struct pool {
    const struct settings *settings;
    struct shared *shared;
    pid_t workers[MOST_JOBS];
    int start_status; /* Of a worker that could not start. */
    bool was_cut_short;
};

static uint64_t item_count(const struct settings *settings)
{
    return settings->case_count + settings->seed_count;
}

static void make_kernel(const struct settings *settings, uint64_t item, struct test_kernel *kernel)
{
    if (item < settings->case_count)
        cases_make(kernel, settings->first_case + (unsigned)item, settings->first_seed);
    else
        generator_make(kernel, settings->first_seed + item - settings->case_count);
}

static bool has_work(const struct pool *pool)
{
    return pool->shared->next_item < item_count(pool->settings) && !pool->start_status &&
           pool->shared->tally.failures < pool->settings->most_failures &&
           clock_now_ms() < pool->settings->deadline_ms;
}

static bool test_item(struct worker *worker, struct original *original, uint64_t item)
{
    struct test_kernel kernel;
    struct error error = {0};
    bool passed = true;
    worker->progress->item = item;
    make_kernel(worker->settings, item, &kernel);
    if (kernel.needs_gpu && worker->device.is_simulated)
        worker->tally->kernels_skipped++;
    else
        passed = comparison_run(worker, &kernel, original, &error) == 0;
    worker->progress->since_ms = 0;
    if (!passed)
        progress_report(worker->progress, &kernel, error_text(&error));
    error_clear(&error);
    test_kernel_clear(&kernel);
    return passed;
}

static int work(const struct pool *pool, unsigned slot)
{
    struct shared *shared = pool->shared;
    struct worker worker = {
        .settings = pool->settings, .tally = &shared->tally, .progress = &shared->progress[slot]};
    struct original original = {0};
    struct error error = {0};
    if (worker_start(&worker, &error)) {
        if (slot == 0 || !worker.device.is_absent)
            fprintf(stderr, "differential: %s\n", error_text(&error));
        return worker.device.is_absent ? STATUS_NO_GPU : STATUS_CANNOT_START;
    }
    while (has_work(pool)) {
        uint64_t item = shared->next_item++;
        if (item < item_count(pool->settings) && !test_item(&worker, &original, item))
            return STATUS_REPORTED;
    }
    return 0;
}

static void start_worker(struct pool *pool, unsigned slot)
{
    pool->shared->progress[slot].since_ms = 0;
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        _exit(work(pool, slot));
    }
    if (child < 0)
        pool->start_status = STATUS_CANNOT_START;
    pool->workers[slot] = child < 0 ? 0 : child;
}

static void report_worker(struct pool *pool, unsigned slot, const char *cause)
{
    const struct progress *progress = &pool->shared->progress[slot];
    struct test_kernel kernel;
    make_kernel(pool->settings, progress->item, &kernel);
    progress_report(progress, &kernel, cause);
    test_kernel_clear(&kernel);
    pool->shared->tally.failures++;
}

static void note_end(struct pool *pool, unsigned slot, int status)
{
    int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    if (code == STATUS_REPORTED)
        pool->shared->tally.failures++;
    else if (pool->shared->progress[slot].since_ms > 0)
        report_worker(pool, slot, code < 0 ? strsignal(WTERMSIG(status)) : "the worker exited");
    else if (code != 0)
        pool->start_status = code == STATUS_NO_GPU ? code : STATUS_CANNOT_START;
}

static bool is_overdue(const struct pool *pool, const struct progress *progress)
{
    const struct settings *settings = pool->settings;
    unsigned seconds =
        progress->kind == STEP_OWN ? settings->hang_seconds : settings->nvrtc_seconds;
    double since_ms = progress->since_ms;
    return since_ms > 0 && clock_now_ms() > since_ms + 1e3 * seconds;
}

static void report_slow(struct pool *pool, const struct progress *progress)
{
    struct test_kernel kernel;
    make_kernel(pool->settings, progress->item, &kernel);
    fprintf(stderr, "NVRTC took too long over %s, while %s\n", kernel.replay, progress->step);
    test_kernel_clear(&kernel);
    pool->shared->tally.kernels_too_slow++;
}

static void stop_worker(struct pool *pool, unsigned slot)
{
    kill(pool->workers[slot], SIGKILL);
    waitpid(pool->workers[slot], NULL, 0);
    pool->workers[slot] = 0;
}

static void watch_worker(struct pool *pool, unsigned slot)
{
    const struct progress *progress = &pool->shared->progress[slot];
    int status;
    if (waitpid(pool->workers[slot], &status, WNOHANG) > 0) {
        note_end(pool, slot, status);
        pool->workers[slot] = 0;
    } else if (is_overdue(pool, progress)) {
        stop_worker(pool, slot);
        if (progress->kind == STEP_OWN)
            report_worker(pool, slot, "it hangs");
        else
            report_slow(pool, progress);
    } else if (clock_now_ms() > pool->settings->deadline_ms) {
        stop_worker(pool, slot);
        pool->was_cut_short = true;
    }
}

static bool tend_workers(struct pool *pool)
{
    bool any_runs = false;
    for (unsigned slot = 0; slot < pool->settings->jobs; slot++) {
        if (pool->workers[slot])
            watch_worker(pool, slot);
        if (!pool->workers[slot] && has_work(pool))
            start_worker(pool, slot);
        any_runs |= pool->workers[slot] != 0;
    }
    return any_runs;
}

static int conclude(const struct pool *pool)
{
    const struct settings *settings = pool->settings;
    const struct tally *tally = &pool->shared->tally;
    tally_print(tally);
    if (pool->was_cut_short || pool->shared->next_item < item_count(settings))
        printf("STOPPED before all %" PRIu64 " kernels were tested.\n", item_count(settings));
    if (tally->failures > 0)
        return 1;
    const char *missing = tally_missing(tally);
    if (missing && settings->seed_count >= SEEDS_FOR_COVERAGE && !settings->only_plan) {
        printf("FAILED: no candidate had %s.\n", missing);
        return 1;
    }
    return 0;
}

int pool_run(const struct settings *settings)
{
    struct pool pool = {.settings = settings};
    pool.shared =
        mmap(NULL, sizeof *pool.shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (pool.shared == MAP_FAILED) {
        perror("differential");
        return STATUS_CANNOT_START;
    }
    while (tend_workers(&pool))
        usleep(POLL_US);
    return pool.start_status ? pool.start_status : conclude(&pool);
}

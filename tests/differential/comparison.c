#include "tests/differential/comparison.h"

#include "tests/differential/miscompilation.h"
#include "tests/differential/program.h"
#include "tests/differential/random.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct comparison {
    struct worker *worker;
    const struct test_kernel *kernel;
    struct original *original;
    struct ptx_kernel *parsed;
    struct candidates candidates;
    uint64_t variables[RECOMPILED_MAX_VARIABLES];
    struct input input;
    bool original_has_run; /* On this input. */
    /* Where fusing may explain a difference, the verdict waits for a second pass without it. */
    bool tolerates_differences;
    bool is_second_pass;
    bool differs[MOST_CANDIDATES];
    bool has_wrong_result; /* On this input. */
    bool is_miscompiled;
};

static bool is_declared_written(const struct comparison *comparison, uint64_t allocation)
{
    const struct ptx_facts *facts = ptx_kernel_facts(comparison->parsed);
    const struct input *input = &comparison->input;
    bool is_written = facts->writes_elsewhere;
    for (size_t i = 0; i < facts->pointer_count; i++)
        is_written |=
            facts->pointers[i].is_written &&
            input_allocation(input, input_field(input, facts->pointers[i].field)) == allocation;
    for (size_t i = 0; i < facts->variable_count; i++)
        is_written |= facts->variables[i].is_written &&
                      input_allocation(input, comparison->variables[i]) == allocation;
    return is_written;
}

/* Snapshots leave out what the facts call read-only. */
static int check_facts(const struct comparison *comparison, struct error *error)
{
    const struct input *input = &comparison->input;
    const unsigned char *after = comparison->worker->device.expected.memory;
    for (size_t i = 0; i < input->allocation_count; i++) {
        size_t offset = input_offset(input, input->allocations[i].address);
        if (!is_declared_written(comparison, i + 1) &&
            memcmp(input->memory + offset, after + offset, input->allocations[i].size) != 0)
            return error_set(error, "it writes allocation %zu, and the facts deny that", i + 1);
    }
    return 0;
}

static int run_original(struct comparison *comparison, struct error *error)
{
    struct worker *worker = comparison->worker;
    struct input *input = &comparison->input;
    struct device_launch launch = {comparison->original->function, input->shape, input->arguments};
    progress_set_plan(worker->progress, NULL);
    progress_step(worker->progress, STEP_OWN, "running the original");
    input_fill(input, comparison->kernel, worker->device.input_memory);
    comparison->original_has_run = true;
    if (device_run(&launch, input, &worker->device.expected, error))
        return -1;
    return check_facts(comparison, error);
}

static int compare_outcomes(const struct device *device, const struct input *input,
                            struct error *error)
{
    const unsigned char *expected = device->expected.memory, *actual = device->actual.memory;
    if (device->expected.printed != device->actual.printed)
        return error_set(error, "it prints other lines");
    if (memcmp(expected, actual, input->memory_size) == 0)
        return 0;
    size_t first = 0, count = 0;
    for (size_t i = input->memory_size; i-- > 0;) {
        count += expected[i] != actual[i];
        first = expected[i] != actual[i] ? i : first;
    }
    return error_set(
        error, "%zu bytes differ. The one at %#" PRIx64 " was %#x, and is %#x instead of %#x",
        count, input_address(input, first), input->memory[first], actual[first], expected[first]);
}

static int run_candidate(struct comparison *comparison, unsigned index, struct error *error)
{
    struct worker *worker = comparison->worker;
    const struct candidate *candidate = &comparison->candidates.items[index];
    const struct input *input = &comparison->input;
    struct candidate_launch launch;
    bool is_admitted = candidate_prepare(candidate, input, comparison->variables, &launch);
    if (!comparison->is_second_pass)
        (is_admitted ? worker->tally->admitted : worker->tally->refused)[input->change]++;
    if (is_admitted && !comparison->original_has_run && run_original(comparison, error))
        return -1;
    progress_set_plan(worker->progress, strdup(candidate->plan));
    progress_step(worker->progress, STEP_OWN, "running a candidate");
    if (!is_admitted)
        return input->change == CHANGE_NOTHING
                   ? error_set(error, "its guards refuse the launch that it was made for")
                   : 0;
    if (device_run(&launch.launch, input, &worker->device.actual, error))
        return -1;
    if (compare_outcomes(&worker->device, input, error) == 0)
        return 0;
    comparison->differs[index] = true;
    comparison->has_wrong_result = !comparison->tolerates_differences;
    return comparison->has_wrong_result ? -1 : 0;
}

static int check_other_blocks(struct comparison *comparison, struct error *error)
{
    struct worker *worker = comparison->worker;
    struct input *input = &comparison->input;
    struct device_launch launch = {comparison->original->function, input->shape, input->arguments};
    if (ptx_kernel_facts(comparison->parsed)->shape_matters)
        return 0;
    for (unsigned axis = 0; axis < 3; axis++) {
        uint32_t parts = launch.shape.block[axis] % 2 ? launch.shape.block[axis] : 2;
        launch.shape.block[axis] /= parts;
        launch.shape.grid[axis] *= parts;
    }
    if (run_original(comparison, error))
        return -1;
    progress_step(worker->progress, STEP_OWN, "running the original in smaller blocks");
    worker->tally->other_blocks++;
    if (device_run(&launch, input, &worker->device.actual, error))
        return -1;
    comparison->has_wrong_result = compare_outcomes(&worker->device, input, error) != 0;
    return comparison->has_wrong_result ? -1 : 0;
}

static int find_variables(struct comparison *comparison, struct error *error)
{
    const struct ptx_facts *facts = ptx_kernel_facts(comparison->parsed);
    for (size_t i = 0; i < facts->variable_count; i++)
        if (device_variable(comparison->original->module, facts->variables[i].symbol,
                            &comparison->variables[i], error))
            return -1;
    return 0;
}

static int run_inputs(struct comparison *comparison, enum fusing fusing, struct error *error)
{
    struct worker *worker = comparison->worker;
    const struct test_kernel *kernel = comparison->kernel;
    progress_set_plan(worker->progress, NULL);
    progress_step(worker->progress, STEP_NVRTC, "compiling the candidates");
    if (program_load(&comparison->candidates, worker, fusing, error) ||
        find_variables(comparison, error))
        return -1;
    for (unsigned number = 0; number < input_count(); number++) {
        input_choose(&comparison->input, kernel, &comparison->original->placement, number);
        progress_set_input(worker->progress, input_describe(&comparison->input, kernel));
        comparison->original_has_run = false;
        for (unsigned i = 0; i < comparison->candidates.count; i++)
            if (comparison->candidates.items[i].function &&
                (!comparison->is_second_pass || comparison->differs[i]) &&
                run_candidate(comparison, i, error))
                return -1;
    }
    return 0;
}

/* A difference counts as a fused rounding only if it vanishes when the same PTX and the same
 * emitted source are both compiled without fusing. */
static int settle_differences(struct comparison *comparison, struct error *error)
{
    struct worker *worker = comparison->worker;
    unsigned count = 0;
    for (unsigned i = 0; i < comparison->candidates.count; i++)
        count += comparison->differs[i];
    if (count == 0)
        return 0;
    comparison->is_second_pass = true;
    comparison->tolerates_differences = false;
    progress_step(worker->progress, STEP_NVRTC, "compiling the original without fusing");
    if (original_load(comparison->original, worker, comparison->kernel, FUSING_NOT_BY_ASSEMBLER,
                      error) ||
        run_inputs(comparison, FUSING_NONE, error))
        return -1;
    worker->tally->candidates_fused += count;
    return 0;
}

static void count_candidates(const struct candidates *candidates, struct tally *tally)
{
    for (unsigned i = 0; i < candidates->count; i++) {
        const struct candidate *candidate = &candidates->items[i];
        if (!candidate->function) {
            tally->candidates_skipped++;
            continue;
        }
        tally->candidates++;
        for (unsigned trait = 0; trait < TRAIT_COUNT; trait++)
            tally->traits[trait] += candidate->traits >> trait & 1;
    }
}

static int check_waits(struct comparison *comparison, struct error *error)
{
    const struct worker *worker = comparison->worker;
    progress_set_plan(worker->progress, NULL);
    progress_step(worker->progress, STEP_NVRTC, "checking the candidates' waits");
    return program_check_waits(&comparison->candidates, worker, error);
}

static int maybe_read_back(struct comparison *comparison, struct error *error)
{
    const struct worker *worker = comparison->worker;
    const struct test_kernel *kernel = comparison->kernel;
    struct random random = random_stream(kernel->seed, 2);
    unsigned percent = *kernel->plan ? 100 : kernel->threads_cooperate ? 75 : 25;
    if (!worker->device.is_simulated || !random_chance(&random, percent))
        return 0;
    progress_set_plan(worker->progress, NULL);
    progress_step(worker->progress, STEP_NVRTC, "reading the candidates back");
    return program_read_back(&comparison->candidates, worker, &comparison->input, error);
}

static int test_candidates(struct comparison *comparison, struct error *error)
{
    struct worker *worker = comparison->worker;
    const struct test_kernel *kernel = comparison->kernel;
    comparison->tolerates_differences =
        !worker->device.is_simulated && original_may_fuse(comparison->original);
    input_choose(&comparison->input, kernel, &comparison->original->placement, 0);
    progress_set_input(worker->progress, input_describe(&comparison->input, kernel));
    if (find_variables(comparison, error) || check_other_blocks(comparison, error))
        return -1;
    progress_step(worker->progress, STEP_OWN, "emitting a candidate");
    if (candidates_emit(&comparison->candidates, worker, kernel, comparison->parsed,
                        &comparison->input, error) ||
        check_waits(comparison, error) || maybe_read_back(comparison, error) ||
        run_inputs(comparison, FUSING_ALLOWED, error) || settle_differences(comparison, error))
        return -1;
    count_candidates(&comparison->candidates, worker->tally);
    return 0;
}

/* Gives -1 unless the failure lies with the original. */
static int blame(struct comparison *comparison, const struct error *error)
{
    struct worker *worker = comparison->worker;
    const struct test_kernel *kernel = comparison->kernel;
    if (!comparison->has_wrong_result || !kernel->is_generated ||
        !miscompilation_shows(worker, kernel, &comparison->input))
        return -1;
    comparison->is_miscompiled = true;
    worker->tally->kernels_miscompiled++;
    fprintf(stderr, "NVRTC miscompiles the original of %s: %s\n", kernel->replay,
            error_text(error));
    return 0;
}

static int parse_and_test(struct comparison *comparison, struct error *error)
{
    struct worker *worker = comparison->worker;
    const struct test_kernel *kernel = comparison->kernel;
    const struct blob *ptx = &comparison->original->ptx;
    if (worker->settings->prints_sources)
        fprintf(stderr, "%s\n%s\n", kernel->source, ptx->data);
    progress_step(worker->progress, STEP_OWN, "analysing the PTX");
    comparison->parsed = ptx_kernel_new(ptx, 1, kernel->symbol, error);
    if (comparison->parsed)
        return test_candidates(comparison, error) ? blame(comparison, error) : 0;
    worker->tally->kernels_declined++;
    fprintf(stderr, "The compiler declined %s: %s\n", kernel->replay, error_text(error));
    return 0;
}

int comparison_run(struct worker *worker, const struct test_kernel *kernel,
                   struct original *original, struct error *error)
{
    progress_set_plan(worker->progress, NULL);
    progress_set_input(worker->progress, NULL);
    progress_step(worker->progress, STEP_NVRTC, "compiling the original");
    if (original_load(original, worker, kernel, kernel->may_fuse ? FUSING_ALLOWED : FUSING_NONE,
                      error))
        return -1;
    struct comparison *comparison = required(calloc(1, sizeof *comparison));
    comparison->worker = worker;
    comparison->kernel = kernel;
    comparison->original = original;
    int status = parse_and_test(comparison, error);
    worker->tally->kernels += status == 0 && comparison->parsed && !comparison->is_miscompiled;
    candidates_clear(&comparison->candidates);
    if (comparison->parsed)
        ptx_kernel_free(comparison->parsed);
    free(comparison);
    return status;
}

#include "tests/differential/candidates.h"

#include "tests/differential/plans.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Fixed, so that a seed has the same plans on every GPU. */
    MULTIPROCESSORS = 132,
    TRIES_FOR_EACH_PLAN = 6,
    OVERLAP_PERCENT = 25,
    OVERLAP_STREAM = 3,
};

struct emission {
    const struct worker *worker;
    const struct ptx_kernel *parsed;
    struct ptx_launch launch;
    uint64_t allocations[MOST_PARAMETER_SIZE];
    struct argument_field changing[MOST_FIELDS];
};

static void describe_launch(struct emission *emission, const struct test_kernel *kernel,
                            const struct input *input, struct random *random)
{
    const struct ptx_facts *facts = ptx_kernel_facts(emission->parsed);
    emission->launch = (struct ptx_launch){.shape = input->shape,
                                           .arguments = input->arguments,
                                           .allocations = emission->allocations,
                                           .changing = emission->changing,
                                           .grid_changes = random_chance(random, 25),
                                           .multiprocessors = MULTIPROCESSORS,
                                           .allowed = TRANSFORM_ALL};
    for (size_t i = 0; i < facts->pointer_count; i++)
        emission->allocations[i] =
            input_allocation(input, input_field(input, facts->pointers[i].field));
    for (unsigned i = 0; i < kernel->field_count; i++)
        if (random_chance(random, 12))
            emission->changing[emission->launch.changing_count++] = kernel->fields[i].place;
}

/* Alignment is guarded only for an access that needs it. */
static bool guards_alignment(const struct recompiled *recompiled)
{
    for (size_t i = 0; i < recompiled->value_count; i++)
        if (recompiled->values[i].field.size == 8 && recompiled->values[i].mask < 256)
            return true;
    return false;
}

static unsigned find_traits(const struct ptx_plan *plan, const struct recompiled *recompiled,
                            const struct test_kernel *kernel)
{
    bool restricts = recompiled->pointer_count > 0, is_aligned = guards_alignment(recompiled);
    bool merges = plan->merged[0] > 1 || plan->merged[1] > 1;
    const bool has[TRAIT_COUNT] = {
        [TRANSFORM_CONSTANTS] = plan->constants,
        [TRANSFORM_NO_ALIAS] = restricts,
        [TRANSFORM_REGISTERS] = plan->least_blocks > 0,
        [TRANSFORM_RESHAPE] = plan->block[0] > 0,
        [TRANSFORM_MERGE] = merges,
        [TRANSFORM_VECTORS] = plan->vectors && is_aligned,
        [TRANSFORM_UNROLL] = plan->unroll > 0,
        [TRANSFORM_OVERLAP] = plan->overlap,
        [TRAIT_JOINED] = merges && is_aligned && !plan->vectors,
        [TRAIT_PACKED] = plan->packed > 1,
        [TRAIT_COOPERATES] = kernel->threads_cooperate && (restricts || merges),
    };
    unsigned traits = 0;
    for (unsigned trait = 0; trait < TRAIT_COUNT; trait++)
        traits |= (unsigned)has[trait] << trait;
    return traits;
}

static bool has_plan(const struct candidates *candidates, const char *plan)
{
    for (unsigned i = 0; i < candidates->count; i++)
        if (strcmp(candidates->items[i].plan, plan) == 0)
            return true;
    return false;
}

static void try_plan(struct candidates *candidates, const struct emission *emission,
                     const struct test_kernel *kernel, const struct ptx_plan *plan)
{
    const struct worker *worker = emission->worker;
    struct candidate candidate = {.plan = required(ptx_plan_text(plan))};
    struct error reason = {0};
    progress_set_plan(worker->progress, strdup(candidate.plan));
    if (!has_plan(candidates, candidate.plan)) {
        candidate.source =
            ptx_emit(emission->parsed, &emission->launch, plan, &candidate.recompiled, &reason);
        worker->tally->plans_declined += !candidate.source;
        if (worker->settings->prints_sources)
            fprintf(stderr, "// plan: %s\n%s\n", candidate.plan,
                    candidate.source ? candidate.source : error_text(&reason));
    }
    error_clear(&reason);
    if (!candidate.source) {
        free(candidate.plan);
        return;
    }
    candidate.traits = find_traits(plan, &candidate.recompiled, kernel);
    candidates->items[candidates->count++] = candidate;
}

int candidates_emit(struct candidates *candidates, const struct worker *worker,
                    const struct test_kernel *kernel, const struct ptx_kernel *parsed,
                    const struct input *input, struct error *error)
{
    const struct settings *settings = worker->settings;
    struct random random = random_stream(kernel->seed, 1);
    struct random overlapping = random_stream(kernel->seed, OVERLAP_STREAM);
    struct emission emission = {.worker = worker, .parsed = parsed};
    describe_launch(&emission, kernel, input, &random);
    const char *only_plan = settings->only_plan ? settings->only_plan : kernel->plan;
    if (*only_plan) {
        struct ptx_plan plan;
        if (!ptx_plan_parse(only_plan, &plan))
            return error_set(error, "'%s' is no plan", only_plan);
        try_plan(candidates, &emission, kernel, &plan);
        return 0;
    }
    for (unsigned tries = TRIES_FOR_EACH_PLAN * settings->plan_count;
         tries > 0 && candidates->count < settings->plan_count; tries--) {
        struct ptx_plan plan = plans_choose(parsed, &emission.launch, &random);
        plan.overlap = worker->device.architecture >= OVERLAP_LEAST_CC &&
                       random_chance(&overlapping, OVERLAP_PERCENT);
        worker->tally->overlaps_offered += plan.overlap;
        try_plan(candidates, &emission, kernel, &plan);
    }
    return 0;
}

void candidates_clear(struct candidates *candidates)
{
    for (unsigned i = 0; i < candidates->count; i++) {
        free(candidates->items[i].plan);
        free(candidates->items[i].source);
        free(candidates->items[i].read_back_source);
    }
    device_unload(candidates->module);
    candidates->module = NULL;
    candidates->count = 0;
}

static bool groups_hold(const struct recompiled *recompiled, const struct input *input)
{
    uint64_t allocations[RECOMPILED_MAX_POINTERS];
    const struct pointer_guard *guards = recompiled->pointers;
    for (size_t i = 0; i < recompiled->pointer_count; i++) {
        allocations[i] = input_allocation(input, input_field(input, guards[i].field));
        if (!allocations[i])
            return false;
        for (size_t j = 0; j < i; j++)
            if ((allocations[i] == allocations[j]) != (guards[i].group == guards[j].group))
                return false;
    }
    return true;
}

static void replace_launch(struct device_launch *launch, const struct recompiled *recompiled,
                           const struct scope *scope, const uint64_t *variables, void **arguments)
{
    recompiled_shape(recompiled, scope->shape, &launch->shape);
    recompiled_arguments(recompiled, scope, variables, arguments);
    launch->arguments = arguments;
}

bool candidate_prepare(const struct candidate *candidate, const struct input *input,
                       const uint64_t *variables, struct candidate_launch *prepared)
{
    struct scope scope = {.arguments = input->arguments, .shape = &input->shape};
    if (!recompiled_admits(&candidate->recompiled, &scope) ||
        !groups_hold(&candidate->recompiled, input))
        return false;
    prepared->launch.function = candidate->function;
    replace_launch(&prepared->launch, &candidate->recompiled, &scope, variables,
                   prepared->arguments);
    if (!candidate->read_back_source)
        return true;
    prepared->shape = prepared->launch.shape;
    scope = (struct scope){.arguments = prepared->arguments, .shape = &prepared->shape};
    replace_launch(&prepared->launch, &candidate->read_back, &scope, NULL,
                   prepared->read_back_arguments);
    return recompiled_admits(&candidate->read_back, &scope);
}

#include "preload/cli/check/compile_check.h"

#include "policy/base/clock.h"
#include "policy/match.h"
#include "preload/cli/check/sample_candidates.h"
#include "preload/tuner/compile/nvrtc_compile.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* By default the variants share this many compilations, and each gets from one to PATIENCE. */
#define SHARED_SAMPLES 16

/* How many candidates must fail before their source is called broken. */
#define PATIENCE 8

#define COMPILE_LIMIT_MS 120000

enum build_result {
    BUILD_UNTRIED,
    BUILD_WANTED,
    BUILD_RUNNING,
    BUILD_COMPILED,
    BUILD_FAILED,
    BUILD_UNDECIDED, /* It failed, but the source need not be at fault. */
};

struct attempt {
    const struct sample_candidate *sample;
    struct build_inputs inputs;
    struct build build;
    enum build_result result;
};

struct variant_check {
    const struct rule *rule;
    struct kernel_names *names;
    struct sample_candidates samples;
    struct attempt *attempts; /* One for each sample. */
};

/* The compilations that are running, the oldest first. */
struct queue {
    struct compile_check *check;
    struct attempt *running[BUILDER_MAX_WIDTH];
    size_t started;
    size_t finished;
};

static bool may_be_compiled(const struct variant *variant)
{
    return variant->source && source_type_of(variant->source) != SOURCE_IMAGE;
}

size_t compile_check_count_variants(const struct policy *policy)
{
    size_t count = 0;
    const struct variant *variant;
    for (size_t i = 0; i < policy->rule_count; i++)
        for (size_t j = 0; (variant = rule_variant_or_reference(&policy->rules[i], j)); j++)
            count += may_be_compiled(variant);
    return count;
}

bool compile_check_has_recompiling(const struct policy *policy)
{
    for (size_t i = 0; i < policy->rule_count; i++)
        if (policy->rules[i].recompiles)
            return true;
    return false;
}

static const char *failure_of(const struct attempt *attempt)
{
    return record_text_or(attempt->build.code.record, "failure", "the compiler took too long");
}

static void finish_oldest(struct queue *queue)
{
    struct compile_check *check = queue->check;
    struct attempt *attempt = queue->running[queue->finished++ % BUILDER_MAX_WIDTH];
    struct build *build = &attempt->build;
    bool ended = build_finish(build, check->builder, clock_now_ms() + COMPILE_LIMIT_MS);
    blob_clear(&build->code.blob);
    if (ended && !record_text(build->code.record, "failure")) {
        attempt->result = BUILD_COMPILED;
        check->compiled++;
        check->compiled_by_nvcc += record_flag(build->code.record, "nvcc");
        return;
    }
    bool lacks_headers =
        !check->builder->nvrtc.headers.count && strstr(failure_of(attempt), NVRTC_MISSING_HEADER);
    bool answered = ended && !record_flag(build->code.record, "unanswered");
    attempt->result = answered && !lacks_headers ? BUILD_FAILED : BUILD_UNDECIDED;
    check->failed++;
}

static void drain(struct queue *queue, size_t most_running)
{
    while (queue->finished < queue->started && queue->started - queue->finished > most_running)
        finish_oldest(queue);
}

static void start_wanted(struct queue *queue, const struct variant_check *variant_check)
{
    for (size_t i = 0; i < variant_check->samples.count; i++) {
        struct attempt *attempt = &variant_check->attempts[i];
        if (attempt->result != BUILD_WANTED)
            continue;
        drain(queue, builder_width() - 1);
        const struct sample_candidate *sample = attempt->sample;
        build_compile(&attempt->build, queue->check->builder, &sample->candidate,
                      &sample->constants, &attempt->inputs, variant_check->names, sample->cc);
        attempt->result = BUILD_RUNNING;
        queue->running[queue->started++ % BUILDER_MAX_WIDTH] = attempt;
    }
}

/* Params may choose among several sources, and each is judged alone. */
static struct attempt *find_attempt(const struct variant_check *variant_check, const char *source,
                                    enum build_result result)
{
    for (size_t i = 0; i < variant_check->samples.count; i++)
        if (variant_check->attempts[i].result == result &&
            strcmp(variant_check->attempts[i].inputs.source, source) == 0)
            return &variant_check->attempts[i];
    return NULL;
}

static bool can_compile(const struct compile_check *check, const struct attempt *attempt)
{
    return attempt->inputs.compiled && nvrtc_knows(&check->builder->nvrtc, attempt->sample->cc);
}

static int plan(struct variant_check *variant_check, const struct variant *variant,
                const struct compile_check *check)
{
    const struct rule *rule = variant_check->rule;
    struct sample_candidates *samples = &variant_check->samples;
    size_t wanted = check->sample_count > PATIENCE ? check->sample_count : PATIENCE;
    if (sample_candidates_choose(samples, rule, variant, check->cc, wanted) < 0 ||
        !(variant_check->names = kernel_names_new(rule->patterns[0], rule->patterns[0])) ||
        !(variant_check->attempts = calloc(samples->count, sizeof *variant_check->attempts)))
        return -1;
    size_t sample_count = samples->are_admitted ? check->sample_count : 1;
    for (size_t i = 0; i < samples->count; i++) {
        struct attempt *attempt = &variant_check->attempts[i];
        *attempt = (struct attempt){.sample = &samples->items[i], .build.code = MESSAGE_EMPTY};
        if (build_inputs_fill(&attempt->inputs, rule, &attempt->sample->candidate) < 0)
            return -1;
        if (can_compile(check, attempt) &&
            ((i < sample_count && i < samples->preferred_count) ||
             !find_attempt(variant_check, attempt->inputs.source, BUILD_WANTED)))
            attempt->result = BUILD_WANTED;
    }
    return 0;
}

static void variant_check_clear(struct variant_check *variant_check)
{
    for (size_t i = 0; variant_check->attempts && i < variant_check->samples.count; i++) {
        if (variant_check->attempts[i].sample)
            build_clear(&variant_check->attempts[i].build);
        build_inputs_clear(&variant_check->attempts[i].inputs);
    }
    free(variant_check->attempts);
    free(variant_check->samples.items);
    kernel_names_free(variant_check->names);
}

static void try_the_rest(struct queue *queue, const struct variant_check *variant_check,
                         const char *source)
{
    for (size_t i = 0; i < variant_check->samples.count; i++) {
        struct attempt *attempt = &variant_check->attempts[i];
        if (attempt->result == BUILD_UNTRIED && can_compile(queue->check, attempt) &&
            strcmp(attempt->inputs.source, source) == 0)
            attempt->result = BUILD_WANTED;
    }
    start_wanted(queue, variant_check);
    drain(queue, 0);
}

/* Candidates that were taken blindly, or with made-up constants, may all be ones that the source
 * turns away on purpose. */
static bool is_proof(const struct variant_check *variant_check, const struct attempt *attempt)
{
    const struct sample_candidates *samples = &variant_check->samples;
    if (attempt->result != BUILD_FAILED)
        return false;
    const struct variant *variant = attempt->sample->candidate.variant;
    if (samples->are_admitted && !variant->constant_count)
        return true;
    if (!samples->are_admitted && strchr(variant->source, '$'))
        return false;
    for (size_t i = 0; !samples->are_all && i < samples->count; i++) {
        const char *failure = failure_of(&variant_check->attempts[i]);
        if (strstr(failure, "static assertion") || strstr(failure, "#error") ||
            strstr(failure, "ptxas"))
            return false;
    }
    return true;
}

static char *describe_sample(const struct sample_candidate *sample)
{
    const struct variant *variant = sample->candidate.variant;
    char *label = candidate_text(&sample->candidate);
    struct text_builder text = {0};
    text_append_format(&text, "%s", text_or_empty(label));
    free(label);
    for (size_t i = 0; i < variant->constant_count; i++)
        text_append_format(&text, " %s=%" PRId64, variant->constants[i].name,
                           sample->constants.numbers[i]);
    return text_finish(&text);
}

static void complain(const struct variant_check *variant_check, const struct attempt *attempt,
                     const char *severity, const char *problem)
{
    char *label = describe_sample(attempt->sample);
    fprintf(stderr, "%s:%u: %s: %s; for sm_%d, `%s` gives:\n%s\n", variant_check->rule->file,
            variant_check->rule->line, severity, problem, (int)attempt->sample->cc,
            label ? label : "", failure_of(attempt));
    free(label);
}

static void judge_failure(struct queue *queue, const struct variant_check *variant_check,
                          const struct attempt *attempt, struct text_list *broken)
{
    const char *source = attempt->inputs.source;
    if (attempt->result == BUILD_FAILED && !find_attempt(variant_check, source, BUILD_COMPILED))
        try_the_rest(queue, variant_check, source);
    if (find_attempt(variant_check, source, BUILD_COMPILED)) {
        if (variant_check->samples.are_admitted)
            complain(variant_check, attempt, "warning", "only some candidates compile");
    } else if (is_proof(variant_check, attempt)) {
        complain(variant_check, attempt, "error", "no candidate that was tried compiles");
        text_list_add(broken, strdup(source));
        queue->check->found_broken = true;
    } else {
        complain(variant_check, attempt, "warning", "cannot tell whether this variant compiles");
    }
}

/* A source that is known to be broken is not tried further, nor reported for each variant. */
static void judge(struct queue *queue, const struct variant_check *variant_check,
                  struct text_list *broken)
{
    struct text_list judged = {0};
    bool compiled = false;
    for (size_t i = 0; i < variant_check->samples.count; i++) {
        const struct attempt *attempt = &variant_check->attempts[i];
        const char *source = attempt->inputs.source;
        compiled |= attempt->result == BUILD_COMPILED;
        if (attempt->result < BUILD_FAILED || text_list_has(broken, source) ||
            text_list_has(&judged, source))
            continue;
        text_list_add(&judged, strdup(source));
        judge_failure(queue, variant_check, attempt, broken);
    }
    text_list_clear(&judged);
    queue->check->variants_compiled += compiled;
}

static int start_all(struct queue *queue, const struct policy *policy,
                     struct variant_check *variant_check)
{
    for (size_t i = 0; i < policy->rule_count; i++) {
        const struct rule *rule = &policy->rules[i];
        const struct variant *variant;
        for (size_t j = 0; (variant = rule_variant_or_reference(rule, j)); j++) {
            if (!may_be_compiled(variant))
                continue;
            variant_check->rule = rule;
            if (plan(variant_check, variant, queue->check) < 0)
                return -1;
            start_wanted(queue, variant_check++);
        }
    }
    return 0;
}

int compile_check_run(struct compile_check *check, const struct policy *policy)
{
    size_t count = compile_check_count_variants(policy);
    if (!count)
        return 0;
    if (!check->sample_count)
        check->sample_count = (unsigned)fmin(ceil(SHARED_SAMPLES / (double)count), PATIENCE);
    struct variant_check *variant_checks = calloc(count, sizeof *variant_checks);
    if (!variant_checks)
        return -1;
    struct queue queue = {.check = check};
    int result = start_all(&queue, policy, variant_checks);
    drain(&queue, 0);
    struct text_list broken = {0};
    for (size_t i = 0; i < count; i++) {
        if (result == 0)
            judge(&queue, &variant_checks[i], &broken);
        variant_check_clear(&variant_checks[i]);
    }
    text_list_clear(&broken);
    free(variant_checks);
    return result;
}

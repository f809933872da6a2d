#include "preload/tuner/compile/survey.h"

#include "preload/common/clock.h"
#include "preload/tuner/compile/build.h"
#include "preload/tuner/compile/picks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* By default the variants share this many compilations, and each gets from one to PATIENCE. */
#define SHARED_SAMPLES 16

/* How many candidates must fail before their source is called broken. */
#define PATIENCE 8

#define COMPILE_LIMIT_MS 120000

enum outcome {
    OUTCOME_UNTRIED,
    OUTCOME_WANTED,
    OUTCOME_RUNNING,
    OUTCOME_COMPILED,
    OUTCOME_FAILED,
    OUTCOME_UNDECIDED, /* It failed, but the source need not be at fault. */
};

struct attempt {
    const struct pick *pick;
    struct recipe recipe;
    struct build build;
    enum outcome outcome;
};

struct subject {
    const struct rule *rule;
    struct kernel_names *names;
    struct picks picks;
    struct attempt *attempts; /* One a pick. */
};

/* The compilations that are running, the oldest first. */
struct queue {
    struct survey *survey;
    struct attempt *running[BUILDER_MAX_WIDTH];
    size_t started;
    size_t finished;
};

static bool may_be_compiled(const struct variant *variant)
{
    const char *source = variant->source;
    return source && !text_ends_with(source, ".ptx") && !text_ends_with(source, ".cubin") &&
           !text_ends_with(source, ".fatbin");
}

size_t survey_count_variants(const struct policy *policy)
{
    size_t count = 0;
    for (size_t i = 0; i < policy->rule_count; i++)
        for (size_t j = 0; j < policy->rules[i].variant_count; j++)
            count += may_be_compiled(&policy->rules[i].variants[j]);
    return count;
}

static const char *failure_of(const struct attempt *attempt)
{
    return record_text_or(attempt->build.code.record, "failure", "the compiler took too long");
}

static void finish_oldest(struct queue *queue)
{
    struct survey *survey = queue->survey;
    struct attempt *attempt = queue->running[queue->finished++ % BUILDER_MAX_WIDTH];
    struct build *build = &attempt->build;
    bool ended = build_finish(build, &(struct builder){0}, clock_now_ms() + COMPILE_LIMIT_MS);
    blob_clear(&build->code.blob);
    if (ended && !record_text(build->code.record, "failure")) {
        attempt->outcome = OUTCOME_COMPILED;
        survey->compiled++;
        return;
    }
    bool lacks_headers =
        !survey->nvrtc->headers.count && strstr(failure_of(attempt), TRANSLATE_MISSING_HEADER);
    bool answered = ended && !record_flag(build->code.record, "unanswered");
    attempt->outcome = answered && !lacks_headers ? OUTCOME_FAILED : OUTCOME_UNDECIDED;
    survey->failed++;
}

static void drain(struct queue *queue, size_t most_running)
{
    while (queue->finished < queue->started && queue->started - queue->finished > most_running)
        finish_oldest(queue);
}

static void start_wanted(struct queue *queue, const struct subject *subject)
{
    for (size_t i = 0; i < subject->picks.count; i++) {
        struct attempt *attempt = &subject->attempts[i];
        if (attempt->outcome != OUTCOME_WANTED)
            continue;
        drain(queue, builder_width() - 1);
        const struct pick *pick = attempt->pick;
        build_translate(&attempt->build,
                        &(struct translation){queue->survey->nvrtc, &pick->candidate,
                                              &attempt->recipe, subject->names, pick->cc});
        attempt->outcome = OUTCOME_RUNNING;
        queue->running[queue->started++ % BUILDER_MAX_WIDTH] = attempt;
    }
}

/* Params may choose among several sources, and each is judged alone. */
static struct attempt *find_attempt(const struct subject *subject, const char *source,
                                    enum outcome outcome)
{
    for (size_t i = 0; i < subject->picks.count; i++)
        if (subject->attempts[i].outcome == outcome &&
            strcmp(subject->attempts[i].recipe.source, source) == 0)
            return &subject->attempts[i];
    return NULL;
}

static bool can_compile(const struct survey *survey, const struct attempt *attempt)
{
    return attempt->recipe.compiled && nvrtc_knows(survey->nvrtc, attempt->pick->cc);
}

static int plan(struct subject *subject, const struct variant *variant, const struct survey *survey)
{
    const struct rule *rule = subject->rule;
    struct picks *picks = &subject->picks;
    size_t wanted = survey->samples > PATIENCE ? survey->samples : PATIENCE;
    if (picks_choose(picks, rule, variant, survey->cc, wanted) < 0 ||
        !(subject->names = kernel_names_new(rule->patterns[0], rule->patterns[0])) ||
        !(subject->attempts = calloc(picks->count, sizeof *subject->attempts)))
        return -1;
    size_t samples = picks->are_admitted ? survey->samples : 1;
    for (size_t i = 0; i < picks->count; i++) {
        struct attempt *attempt = &subject->attempts[i];
        *attempt = (struct attempt){.pick = &picks->items[i], .build.code = MESSAGE_EMPTY};
        if (recipe_fill(&attempt->recipe, rule, &attempt->pick->candidate) < 0)
            return -1;
        if (can_compile(survey, attempt) &&
            ((i < samples && i < picks->preferred_count) ||
             !find_attempt(subject, attempt->recipe.source, OUTCOME_WANTED)))
            attempt->outcome = OUTCOME_WANTED;
    }
    return 0;
}

static void subject_clear(struct subject *subject)
{
    for (size_t i = 0; subject->attempts && i < subject->picks.count; i++) {
        if (subject->attempts[i].pick)
            build_clear(&subject->attempts[i].build);
        recipe_clear(&subject->attempts[i].recipe);
    }
    free(subject->attempts);
    free(subject->picks.items);
    kernel_names_free(subject->names);
}

static void try_the_rest(struct queue *queue, const struct subject *subject, const char *source)
{
    for (size_t i = 0; i < subject->picks.count; i++) {
        struct attempt *attempt = &subject->attempts[i];
        if (attempt->outcome == OUTCOME_UNTRIED && can_compile(queue->survey, attempt) &&
            strcmp(attempt->recipe.source, source) == 0)
            attempt->outcome = OUTCOME_WANTED;
    }
    start_wanted(queue, subject);
    drain(queue, 0);
}

/* Candidates that were taken blindly may all be ones that the source turns away on purpose. */
static bool is_proof(const struct subject *subject, const struct attempt *attempt)
{
    const struct picks *picks = &subject->picks;
    if (attempt->outcome != OUTCOME_FAILED)
        return false;
    if (picks->are_admitted)
        return true;
    const char *source = attempt->pick->candidate.variant->source;
    if (strchr(source, '$'))
        return false;
    for (size_t i = 0; !picks->are_all && i < picks->count; i++) {
        const char *failure = failure_of(&subject->attempts[i]);
        if (strstr(failure, "static assertion") || strstr(failure, "#error") ||
            strstr(failure, "ptxas"))
            return false;
    }
    return true;
}

static void complain(const struct subject *subject, const struct attempt *attempt,
                     const char *severity, const char *verdict)
{
    char *label = candidate_text(&attempt->pick->candidate);
    fprintf(stderr, "%s:%u: %s: %s; for sm_%d, `%s` gives:\n%s\n", subject->rule->file,
            subject->rule->line, severity, verdict, (int)attempt->pick->cc, label ? label : "",
            failure_of(attempt));
    free(label);
}

static void judge_failure(struct queue *queue, const struct subject *subject,
                          const struct attempt *attempt, struct text_list *broken)
{
    const char *source = attempt->recipe.source;
    if (attempt->outcome == OUTCOME_FAILED && !find_attempt(subject, source, OUTCOME_COMPILED))
        try_the_rest(queue, subject, source);
    if (find_attempt(subject, source, OUTCOME_COMPILED)) {
        if (subject->picks.are_admitted)
            complain(subject, attempt, "warning", "only some candidates compile");
    } else if (is_proof(subject, attempt)) {
        complain(subject, attempt, "error", "no candidate that was tried compiles");
        text_list_add(broken, strdup(source));
        queue->survey->found_broken = true;
    } else {
        complain(subject, attempt, "warning", "cannot tell whether this variant compiles");
    }
}

/* A source that is known to be broken is not tried further, nor reported for each variant. */
static void judge(struct queue *queue, const struct subject *subject, struct text_list *broken)
{
    struct text_list judged = {0};
    bool compiled = false;
    for (size_t i = 0; i < subject->picks.count; i++) {
        const struct attempt *attempt = &subject->attempts[i];
        const char *source = attempt->recipe.source;
        compiled |= attempt->outcome == OUTCOME_COMPILED;
        if (attempt->outcome < OUTCOME_FAILED || text_list_has(broken, source) ||
            text_list_has(&judged, source))
            continue;
        text_list_add(&judged, strdup(source));
        judge_failure(queue, subject, attempt, broken);
    }
    text_list_clear(&judged);
    queue->survey->variants_compiled += compiled;
}

static int start_all(struct queue *queue, const struct policy *policy, struct subject *subject)
{
    for (size_t i = 0; i < policy->rule_count; i++) {
        const struct rule *rule = &policy->rules[i];
        for (size_t j = 0; j < rule->variant_count; j++) {
            if (!may_be_compiled(&rule->variants[j]))
                continue;
            subject->rule = rule;
            if (plan(subject, &rule->variants[j], queue->survey) < 0)
                return -1;
            start_wanted(queue, subject++);
        }
    }
    return 0;
}

int survey_run(struct survey *survey, const struct policy *policy)
{
    size_t count = survey_count_variants(policy);
    if (!count)
        return 0;
    if (!survey->samples)
        survey->samples = (unsigned)fmin(ceil(SHARED_SAMPLES / (double)count), PATIENCE);
    struct subject *subjects = calloc(count, sizeof *subjects);
    if (!subjects)
        return -1;
    struct queue queue = {.survey = survey};
    int result = start_all(&queue, policy, subjects);
    drain(&queue, 0);
    struct text_list broken = {0};
    for (size_t i = 0; i < count; i++) {
        if (result == 0)
            judge(&queue, &subjects[i], &broken);
        subject_clear(&subjects[i]);
    }
    text_list_clear(&broken);
    free(subjects);
    return result;
}

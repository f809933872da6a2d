#include "preload/tuner/supervisor/lessons.h"

#include <stdlib.h>

static void tell_of_recompiled(struct text_list *lessons, const struct candidate_state *winner,
                               const struct candidate_state *general)
{
    char *lines = ptx_plan_explain(&winner->recompiled->plan);
    for (char *rest = lines, *line; (line = strsep(&rest, "\n")) && *line;)
        text_list_add(lessons, strdup(line));
    free(lines);
    if (winner->overlap_us > 0)
        text_list_add(lessons, text_format("Overlap saves %s us of each launch, but only where the "
                                           "launch is queued behind another kernel.",
                                           record_spell_time(winner->overlap_us).text));
    if (general)
        text_list_add(
            lessons,
            text_format("Launches with other values get a general kernel, `%s`, which took %s us.",
                        general->recompiled->plan_text,
                        record_spell_time(candidate_us(general)).text));
}

/* Transformations that have the same obstacle share a line. */
static void tell_of_obstacles(struct text_list *lessons, const struct recompiler *recompiler)
{
    const char *const *obstacles = ptx_kernel_facts(recompiler->kernel)->obstacles;
    unsigned untold = recompiler->launch.allowed;
    for (unsigned i = 0; i < TRANSFORM_COUNT; i++) {
        if (!obstacles[i] || !(untold & 1U << i))
            continue;
        struct text_builder line = {0};
        for (unsigned j = i; j < TRANSFORM_COUNT; j++) {
            if (untold & 1U << j && text_equals(obstacles[j], obstacles[i])) {
                text_append_format(&line, "%s%s", j > i ? ", " : "", transformation_names[j]);
                untold &= ~(1U << j);
            }
        }
        text_append_format(&line, ": %s", obstacles[i]);
        text_list_add(lessons, text_finish(&line));
    }
}

/* The winner if it is one, else the rule's first. */
static const struct variant *find_plain_reshape(const struct rule *rule,
                                                const struct variant *winner)
{
    if (winner && variant_is_plain_reshape(winner))
        return winner;
    for (size_t i = 0; i < rule->variant_count; i++)
        if (variant_is_plain_reshape(&rule->variants[i]))
            return &rule->variants[i];
    return NULL;
}

static char *warn_of_reshape(const struct variant *reshape, bool has_won, const char *reason)
{
    return text_format("The %s `%s` changes the block's shape, which can matter to this kernel. %s "
                       "%s checked on one launch only, and may give wrong results on other data. "
                       "`recompile: all` reshapes safely.",
                       has_won ? "winner" : "variant", reshape->name, reason,
                       has_won ? "It was" : "It did not win here. Where it does, it is");
}

static void tell_of_reshapes(struct text_list *warnings, struct text_list *remarks,
                             const struct job *job, const struct variant *winner)
{
    const struct variant *reshape = find_plain_reshape(job->rule, winner);
    if (!reshape)
        return;
    struct recompiler recompiler;
    struct error error = {0};
    if (recompiler_open(&recompiler, job, &error) == 0) {
        const char *reason = ptx_kernel_facts(recompiler.kernel)->shape_matters;
        if (reason)
            text_list_add(warnings, warn_of_reshape(reshape, reshape == winner, reason));
    } else if (reshape == winner) {
        text_list_add(remarks, text_format("Whether the block's shape can matter to this kernel is "
                                           "unknown: %s.",
                                           error_text(&error)));
    }
    recompiler_clear(&recompiler);
    error_clear(&error);
}

/* Releases the sentences. */
static void put_lessons(json_object *lessons, const char *name, struct text_list *sentences)
{
    if (sentences->count)
        record_put(lessons, name, record_new_texts(sentences));
    text_list_clear(sentences);
}

json_object *lessons_list(const struct candidate_set *set, const struct candidate_state *winner,
                          const struct candidate_state *general)
{
    struct text_list changes = {0};
    struct text_list obstacles = {0};
    struct text_list warnings = {0};
    struct text_list remarks = {0};
    if (winner->recompiled)
        tell_of_recompiled(&changes, winner, general);
    if (set->recompiler.kernel)
        tell_of_obstacles(&obstacles, &set->recompiler);
    tell_of_reshapes(&warnings, &remarks, set->job, winner->candidate.variant);
    json_object *lessons = json_object_new_object();
    put_lessons(lessons, LESSONS_CHANGES, &changes);
    put_lessons(lessons, LESSONS_OBSTACLES, &obstacles);
    put_lessons(lessons, LESSONS_WARNINGS, &warnings);
    put_lessons(lessons, LESSONS_REMARKS, &remarks);
    return lessons;
}

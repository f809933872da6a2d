#include "preload/tuner/supervisor/lessons.h"

#include <stdlib.h>

static void tell_of_recompiled(struct text_list *lessons, const struct candidate_state *winner,
                               const struct candidate_state *general)
{
    char *lines = ptx_plan_explain(&winner->recompiled->plan);
    for (char *rest = lines, *line; (line = strsep(&rest, "\n")) && *line;)
        text_list_add(lessons, strdup(line));
    free(lines);
    if (general)
        text_list_add(
            lessons,
            text_format("Launches with other values get a general kernel, `%s`, which took %s us.",
                        general->recompiled->plan_text,
                        record_spell_time(candidate_us(general)).text));
}

static void tell_of_obstacles(struct text_list *lessons, const struct recompiler *recompiler)
{
    const struct ptx_facts *facts = ptx_kernel_facts(recompiler->kernel);
    for (unsigned i = 0; i < TRANSFORM_COUNT; i++)
        if (facts->obstacles[i] && recompiler->launch.allowed & 1U << i)
            text_list_add(lessons, text_format("`%s` was not allowed: %s.", transformation_names[i],
                                               facts->obstacles[i]));
}

static bool is_plain_reshape(const struct variant *variant)
{
    return !variant_has_code(variant) && !variant->kernel && variant->block.count;
}

static void tell_of_reshapes(struct text_list *lessons, const struct job *job)
{
    size_t i = 0;
    while (i < job->rule->variant_count && !is_plain_reshape(&job->rule->variants[i]))
        i++;
    if (i == job->rule->variant_count)
        return;
    struct recompiler recompiler;
    struct error error = {0};
    const char *reason = recompiler_open(&recompiler, job, &error) == 0
                             ? ptx_kernel_facts(recompiler.kernel)->shape_matters
                             : NULL;
    if (reason)
        text_list_add(lessons,
                      text_format("Variant `%s` changes the block's shape, which can matter to "
                                  "this kernel: %s. It was checked on one launch only, and may be "
                                  "wrong on other data. `recompile: all` reshapes safely.",
                                  job->rule->variants[i].name, reason));
    recompiler_clear(&recompiler);
    error_clear(&error);
}

json_object *lessons_list(const struct candidate_set *set, const struct candidate_state *winner,
                          const struct candidate_state *general)
{
    struct text_list lessons = {0};
    if (winner->recompiled)
        tell_of_recompiled(&lessons, winner, general);
    if (set->recompiler.kernel)
        tell_of_obstacles(&lessons, &set->recompiler);
    tell_of_reshapes(&lessons, set->job);
    json_object *list = lessons.count ? record_new_texts(&lessons) : NULL;
    text_list_clear(&lessons);
    return list;
}

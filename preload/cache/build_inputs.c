#include "preload/cache/build_inputs.h"

#include <stdlib.h>
#include <string.h>

/* The value of words[*index] if it is this option, joined to it or in the next word. */
static const char *option_value(const struct text_list *words, size_t *index, const char *option)
{
    const char *rest = text_after(words->items[*index], option);
    if (!rest)
        return NULL;
    if (!*rest)
        return *index + 1 < words->count ? words->items[++*index] : NULL;
    if (*rest == '=')
        return rest + 1;
    return strlen(option) == 2 ? rest : NULL;
}

static void sort_option(struct build_inputs *inputs, const struct rule *rule,
                        const struct text_list *words, size_t *index)
{
    const struct {
        const char *option;
        struct text_list *paths;
    } kinds[] = {
        {"-I", &inputs->directories},
        {"--include-path", &inputs->directories},
        {"-include", &inputs->pre_includes},
        {"--pre-include", &inputs->pre_includes},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *path = option_value(words, index, kinds[i].option);
        if (path) {
            text_list_add(kinds[i].paths, text_path(rule->directory, path));
            return;
        }
    }
    text_list_add(&inputs->options, strdup(words->items[*index]));
}

int build_inputs_fill(struct build_inputs *inputs, const struct rule *rule,
                      const struct candidate *candidate)
{
    const struct variant *variant = candidate->variant;
    char *source = candidate_expand(candidate, variant->source);
    *inputs = (struct build_inputs){.source = source ? text_path(rule->directory, source) : NULL};
    free(source);
    if (!inputs->source)
        return -1;
    inputs->compiled =
        text_ends_with(inputs->source, ".cu") || text_ends_with(inputs->source, ".cuh");
    struct text_list words = {0};
    for (size_t i = 0; i < variant->option_count; i++)
        text_list_add(&words, candidate_expand(candidate, variant->options[i]));
    for (size_t i = 0; i < words.count; i++)
        sort_option(inputs, rule, &words, &i);
    bool failed = words.failed || inputs->directories.failed || inputs->pre_includes.failed ||
                  inputs->options.failed;
    text_list_clear(&words);
    return failed ? -1 : 0;
}

void build_inputs_clear(struct build_inputs *inputs)
{
    free(inputs->source);
    text_list_clear(&inputs->directories);
    text_list_clear(&inputs->pre_includes);
    text_list_clear(&inputs->options);
}

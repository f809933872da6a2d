#include "preload/common/recipe.h"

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

static void sort_option(struct recipe *recipe, const struct rule *rule,
                        const struct text_list *words, size_t *index)
{
    const struct {
        const char *option;
        struct text_list *paths;
    } kinds[] = {
        {"-I", &recipe->directories},
        {"--include-path", &recipe->directories},
        {"-include", &recipe->pre_includes},
        {"--pre-include", &recipe->pre_includes},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        const char *path = option_value(words, index, kinds[i].option);
        if (path) {
            text_list_add(kinds[i].paths, text_path(rule->directory, path));
            return;
        }
    }
    text_list_add(&recipe->options, strdup(words->items[*index]));
}

int recipe_fill(struct recipe *recipe, const struct rule *rule, const struct candidate *candidate)
{
    const struct variant *variant = candidate->variant;
    char *source = candidate_expand(candidate, variant->source);
    *recipe = (struct recipe){.source = source ? text_path(rule->directory, source) : NULL};
    free(source);
    if (!recipe->source)
        return -1;
    recipe->compiled =
        text_ends_with(recipe->source, ".cu") || text_ends_with(recipe->source, ".cuh");
    struct text_list words = {0};
    for (size_t i = 0; i < variant->option_count; i++)
        text_list_add(&words, candidate_expand(candidate, variant->options[i]));
    for (size_t i = 0; i < words.count; i++)
        sort_option(recipe, rule, &words, &i);
    bool failed = words.failed || recipe->directories.failed || recipe->pre_includes.failed ||
                  recipe->options.failed;
    text_list_clear(&words);
    return failed ? -1 : 0;
}

void recipe_clear(struct recipe *recipe)
{
    free(recipe->source);
    text_list_clear(&recipe->directories);
    text_list_clear(&recipe->pre_includes);
    text_list_clear(&recipe->options);
}

#include "preload/cache/build_inputs.h"

#include "policy/base/file.h"
#include "policy/base/hash.h"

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
        {"-I", &inputs->directories},        {"--include-path", &inputs->directories},
        {"-isystem", &inputs->directories},  {"--system-include", &inputs->directories},
        {"-include", &inputs->pre_includes}, {"--pre-include", &inputs->pre_includes},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *path = option_value(words, index, kinds[i].option);
        if (path) {
            text_list_add(kinds[i].paths, text_path(rule->directory, path));
            return;
        }
    }
    const char *macro = option_value(words, index, "-D");
    macro = macro ? macro : option_value(words, index, "--define-macro");
    text_list_add(&inputs->options,
                  macro ? text_format("-D%s", macro) : strdup(words->items[*index]));
}

int build_inputs_fill(struct build_inputs *inputs, const struct rule *rule,
                      const struct candidate *candidate)
{
    const struct variant *variant = candidate->variant;
    char *source = candidate_expand(candidate, variant->source);
    *inputs = (struct build_inputs){.variant = variant,
                                    .group = candidate->group,
                                    .source = source ? text_path(rule->directory, source) : NULL};
    free(source);
    if (!inputs->source)
        return -1;
    inputs->compiled = source_type_of(inputs->source) == SOURCE_CUDA;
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

/* Takes "NAME=VALUE" over, and adds it as a #define spells it. */
static void add_definition(struct text_list *definitions, char *assignment)
{
    char *sign = assignment ? strchr(assignment, '=') : NULL;
    if (sign)
        *sign = ' ';
    text_list_add(definitions, assignment);
}

/* Every value of a param counts, since one hash stands for all candidates. */
static void list_definitions(const struct build_inputs *inputs, struct text_list *definitions)
{
    for (size_t i = 0; i < inputs->options.count; i++) {
        const char *assignment = text_after(inputs->options.items[i], "-D");
        if (assignment)
            add_definition(definitions, strdup(assignment));
    }
    const struct variant *variant = inputs->variant;
    for (size_t param = 0; param < variant->param_count; param++) {
        const struct axis *axis = &variant->groups[inputs->group].axes[param];
        for (size_t i = 0; variant->param_words[param] && i < axis->count; i++)
            add_definition(definitions,
                           text_format("%s=%s", variant->param_names[param], axis->values[i].text));
    }
}

int build_inputs_find_files(const struct build_inputs *inputs, struct source_files *files)
{
    *files = (struct source_files){0};
    list_definitions(inputs, &files->definitions);
    source_files_add(files, inputs->source);
    for (size_t i = 0; i < inputs->pre_includes.count; i++)
        source_files_add(files, inputs->pre_includes.items[i]);
    return source_files_follow_includes(files, &inputs->directories);
}

#define MAX_BUILDS 4096

static int hash_inputs(const struct build_inputs *inputs, uint64_t *hash, struct error *error)
{
    struct source_files files = {0};
    struct blob image;
    int result = 0;
    if (inputs->compiled) {
        result = build_inputs_find_files(inputs, &files);
    } else if (file_read(inputs->source, &image) == 0) {
        files.hash = hash_bytes(0, image.data, image.size);
        blob_clear(&image);
    }
    *hash = files.hash;
    source_files_clear(&files);
    return result < 0 ? error_no_memory(error) : 0;
}

static bool mentions(const char *text, const char *name)
{
    for (const char *mark = strchr(text, '$'); mark; mark = strchr(mark + 1, '$'))
        if (text_after(mark + 1 + (mark[1] == '{'), name))
            return true;
    return false;
}

static bool may_choose_files(const struct variant *variant, size_t param)
{
    bool mentioned = mentions(variant->source, variant->param_names[param]);
    for (size_t i = 0; !mentioned && i < variant->option_count; i++)
        mentioned = mentions(variant->options[i], variant->param_names[param]);
    return mentioned;
}

/* Steps through a group's values of those params alone. */
static bool next_inputs(struct candidate *candidate)
{
    const struct variant *variant = candidate->variant;
    for (size_t param = 0; param < variant->param_count; param++) {
        if (!may_choose_files(variant, param))
            continue;
        size_t count = variant->groups[candidate->group].axes[param].count;
        candidate_choose(candidate, param, (candidate->choices[param] + 1) % count);
        if (candidate->choices[param])
            return true;
    }
    return false;
}

/* Ties the contents to the words that chose them. */
static int hash_words(const struct candidate *candidate, uint64_t *hash, struct error *error)
{
    const struct variant *variant = candidate->variant;
    for (size_t i = 0; i <= variant->option_count; i++) {
        char *text = candidate_expand(candidate, i ? variant->options[i - 1] : variant->source);
        if (!text)
            return error_no_memory(error);
        *hash = hash_text(*hash, text);
        free(text);
    }
    return 0;
}

/* A sum, so that the order of the params does not count. */
static int hash_group(const struct rule *rule, struct candidate *candidate, uint64_t *sum,
                      struct error *error)
{
    size_t count = 0;
    do {
        if (++count > MAX_BUILDS)
            return error_set(error, "variant `%s` has over %d combinations of source and options",
                             candidate->variant->name, MAX_BUILDS);
        struct build_inputs inputs;
        uint64_t hash = 0;
        int result = build_inputs_fill(&inputs, rule, candidate) < 0
                         ? error_no_memory(error)
                         : hash_inputs(&inputs, &hash, error);
        build_inputs_clear(&inputs);
        if (result < 0 || hash_words(candidate, &hash, error) < 0)
            return -1;
        *sum += hash;
    } while (next_inputs(candidate));
    return 0;
}

int source_hash(const struct rule *rule, uint64_t *hash, struct error *error)
{
    /* A mended compiler must not keep the winners that an earlier one made. */
    *hash = rule->recompiles ? COMPILER_CHECKSUM : 0;
    const struct variant *variant;
    for (size_t i = 0; (variant = rule_variant_or_reference(rule, i)); i++) {
        for (size_t group = 0; variant->source && group < variant->group_count; group++) {
            struct candidate candidate;
            candidate_first(&candidate, variant, group);
            if (hash_group(rule, &candidate, hash, error) < 0)
                return -1;
        }
    }
    return 0;
}

#include "preload/cache/build_inputs.h"

#include "policy/base/file.h"
#include "policy/base/hash.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

#define MAX_BUILDS 4096
#define BLANKS " \t"

/* Adds a file that exists to those still to be read, unless it is among them. */
static bool add_file(struct text_list *files, const char *directory, const char *name)
{
    char *path = text_path(directory, name);
    char *real = path ? realpath(path, NULL) : NULL;
    bool exists = real != NULL;
    files->failed |= !path;
    /* A link's own directory is where the compiler looks for its neighbours. */
    if (real && !text_list_has(files, real)) {
        if (strcmp(real, path) != 0 && readlink(path, (char[1]){0}, 1) > 0)
            text_list_add(files, strdup(path));
        text_list_add(files, strdup(real));
    }
    free(real);
    free(path);
    return exists;
}

/* A header that is in none of these places is the toolkit's, or missing. */
static void add_header(struct text_list *files, const struct build_inputs *inputs,
                       const char *includer, const char *spelling)
{
    char *name = strndup(spelling + 1, strcspn(spelling + 1, "\">\n"));
    char *directory = strndup(includer, (size_t)(strrchr(includer, '/') - includer));
    if (name && directory) {
        bool found = (spelling[0] == '"' || name[0] == '/') && add_file(files, directory, name);
        for (size_t i = 0; !found && i < inputs->directories.count; i++)
            found = add_file(files, inputs->directories.items[i], name);
    } else {
        files->failed = true;
    }
    free(directory);
    free(name);
}

static int add_headers(struct text_list *files, const struct build_inputs *inputs, const char *path,
                       const char *text, struct error *error)
{
    for (const char *mark = strchr(text, '#'); mark; mark = strchr(mark + 1, '#')) {
        const char *rest = text_after(mark + 1 + strspn(mark + 1, BLANKS), "include");
        if (!rest)
            continue;
        const char *spelling = rest + strspn(rest, BLANKS);
        const char *before = mark;
        while (before > text && strchr(BLANKS, before[-1]))
            before--;
        if (*spelling == '"' || *spelling == '<')
            add_header(files, inputs, path, spelling);
        else if (spelling != rest && (before == text || before[-1] == '\n'))
            return error_set(error, "%s names a header by a macro", path);
    }
    return 0;
}

static int hash_inputs(const struct build_inputs *inputs, uint64_t *hash, struct error *error)
{
    struct text_list files = {0};
    add_file(&files, "/", inputs->source);
    for (size_t i = 0; i < inputs->pre_includes.count; i++)
        add_file(&files, "/", inputs->pre_includes.items[i]);
    int result = 0;
    *hash = 0;
    for (size_t i = 0; result == 0 && i < files.count; i++) {
        struct blob contents;
        if (file_read(files.items[i], &contents) < 0)
            continue;
        *hash = hash_bytes(*hash, contents.data, contents.size);
        if (inputs->compiled)
            result = add_headers(&files, inputs, files.items[i], contents.data, error);
        blob_clear(&contents);
    }
    if (result == 0 && files.failed)
        result = error_no_memory(error);
    text_list_clear(&files);
    return result;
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
    for (size_t i = 0; i < rule->variant_count; i++) {
        const struct variant *variant = &rule->variants[i];
        for (size_t group = 0; variant->source && group < variant->group_count; group++) {
            struct candidate candidate;
            candidate_first(&candidate, variant, group);
            if (hash_group(rule, &candidate, hash, error) < 0)
                return -1;
        }
    }
    return 0;
}

#include "policy/load/read_source.h"

#include "policy/base/chars.h"
#include "policy/base/text.h"
#include "policy/candidate.h"
#include "policy/load/files.h"
#include "policy/parse/cursor.h"
#include "policy/yaml/list.h"
#include "policy/yaml/value.h"

#include <stdlib.h>

/* A few lines could otherwise stand for gigabytes. `bare` is as for chars_find_mention. */
static int check_length(const struct reader *reader, const struct node *node,
                        const struct variant *variant, bool bare)
{
    size_t length = strlen(node->text);
    struct mention mention;
    for (const char *c = node->text; chars_find_mention(c, bare, &mention); c = mention.end) {
        int param = variant_find_param(variant, mention.name, mention.length);
        if (param >= 0)
            length += variant->param_widths[param] - (size_t)(mention.end - mention.start);
    }
    if (length <= NODE_MAX_TEXT)
        return 0;
    return node_error(reader, node,
                      "with its params put in, this text is over the limit of %d bytes",
                      NODE_MAX_TEXT);
}

static int read_text(const struct reader *reader, const struct node *node,
                     const struct variant *variant, const char **text)
{
    if (!node)
        return 0;
    if (value_string(reader, node, text) < 0 || check_length(reader, node, variant, false) < 0)
        return -1;
    return value_check_mentions(reader, node, variant->param_names, variant->param_count);
}

/* Takes one word off the cursor, without its quotes. */
static int take_word(struct cursor *cursor, struct list *words)
{
    const char *c = cursor->at;
    struct text_builder text = {0};
    char quote = '\0';
    for (; *c && (quote || !chars_is_space(*c)); c++) {
        if (*c == quote)
            quote = '\0';
        else if (!quote && chars_is_one_of(*c, "'\""))
            quote = *c;
        else
            text_append(&text, c, 1);
    }
    char *word = text_finish(&text);
    const struct node *node = node_with_text(cursor->reader, cursor->node, word);
    free(word);
    if (quote)
        return cursor_error(cursor, "the quote %c in this option is not closed", quote);
    cursor->at = chars_skip_spaces(c);
    return list_add(cursor->reader, words, node);
}

/* Of a flag that stands alone at the text's start, as -I does in "-I my headers". Else 0. */
static size_t flag_length(const char *text)
{
    size_t length = strcspn(text, " \t=");
    bool has_joined_value = length > 2 && chars_is_one_of(text[1], "IDU");
    return *text == '-' && chars_is_space(text[length]) && !has_joined_value ? length : 0;
}

/* An entry of a list is one word, spaces and all, after any flags in front of it. */
static int add_entry(const struct reader *reader, const struct node *entry, struct list *words)
{
    const char *rest = entry->text;
    for (size_t length; (length = flag_length(rest)); rest = chars_skip_spaces(rest + length))
        if (list_add(reader, words, node_slice(reader, entry, rest, rest + length)) < 0)
            return -1;
    return list_add(reader, words, node_slice(reader, entry, rest, rest + strlen(rest)));
}

static int list_options(const struct reader *reader, const struct node *node, struct list *words)
{
    struct list entries;
    *words = (struct list){0};
    if (node && node->kind == NODE_TEXT) {
        for (struct cursor cursor = {reader, node, node->text}; *cursor.at;)
            if (take_word(&cursor, words) < 0)
                return -1;
        return 0;
    }
    if (list_of_texts(reader, node, 0, &entries) < 0)
        return -1;
    for (size_t i = 0; i < entries.count; i++)
        if (add_entry(reader, entries.items[i], words) < 0)
            return -1;
    return 0;
}

static int read_options(const struct reader *reader, const struct node *node,
                        struct variant *variant)
{
    struct list words;
    if (list_options(reader, node, &words) < 0)
        return -1;
    if (!words.count)
        return 0;
    if (!variant->source)
        return node_error(reader, node, "`options` needs a `source` to compile");
    const char **options = arena_array(reader->kept, words.count, sizeof(*options));
    if (!options)
        return -1;
    variant->options = options;
    variant->option_count = words.count;
    for (size_t i = 0; i < words.count; i++)
        if (read_text(reader, words.items[i], variant, &options[i]) < 0 ||
            value_check_typography(reader, words.items[i]) < 0)
            return -1;
    return 0;
}

static int check_extension(const struct reader *reader, const struct node *map,
                           const struct candidate *candidate)
{
    char *name = candidate_expand(candidate, candidate->variant->source);
    if (!name)
        return -1;
    enum source_type type = source_type_of(name);
    int result = 0;
    if (type == SOURCE_UNKNOWN)
        result = node_error(
            reader, node_find(map, "source"),
            "'%s' does not end in .cu, .cuh, .cpp, .cc, .cxx, .h, .hpp, .ptx, .cubin or .fatbin",
            name);
    else if (type == SOURCE_IMAGE && candidate->variant->option_count)
        result = node_error(reader, node_find(map, "options"),
                            "`options` has no effect on '%s', which is compiled already", name);
    else if (type == SOURCE_IMAGE && node_find(map, "constants"))
        result = node_error(reader, node_find(map, "constants"),
                            "`constants` needs a .cu or .cuh source, and '%s' is compiled already",
                            name);
    else
        result = node_charge(reader, node_find(map, "source"), strlen(name));
    free(name);
    return result;
}

/* Tries each value of the last param in the name, which may hold the extension. */
static int check_extensions(const struct reader *reader, const struct node *map,
                            const struct variant *variant, int param)
{
    for (size_t group = 0; group < variant->group_count; group++) {
        struct candidate candidate;
        candidate_first(&candidate, variant, group);
        for (size_t i = 0; i < variant->groups[group].axes[param].count; i++) {
            candidate_choose(&candidate, (size_t)param, i);
            if (check_extension(reader, map, &candidate) < 0)
                return -1;
        }
    }
    return 0;
}

static int check_source(const struct reader *reader, const struct node *map, const char *directory,
                        const struct variant *variant)
{
    int last_param = -1;
    struct mention mention;
    for (const char *c = variant->source; chars_find_mention(c, false, &mention); c = mention.end)
        last_param = variant_find_param(variant, mention.name, mention.length);
    if (last_param >= 0)
        return check_extensions(reader, map, variant, last_param);

    struct candidate candidate;
    candidate_first(&candidate, variant, 0);
    const char *path = files_join(reader->scratch, directory, variant->source);
    if (!path || check_extension(reader, map, &candidate) < 0)
        return -1;
    const char *problem = files_problem(path);
    return problem ? files_error(reader, node_find(map, "source"), path, problem) : 0;
}

int read_source_kernel(const struct reader *reader, const struct node *map, struct variant *variant)
{
    const struct node *kernel = node_find(map, "kernel");
    if (!kernel)
        return 0;
    if (read_text(reader, kernel, variant, &variant->kernel) < 0 ||
        check_length(reader, kernel, variant, true) < 0)
        return -1;
    return value_check_typography(reader, kernel);
}

int read_source(const struct reader *reader, const struct node *map, const char *directory,
                struct variant *variant)
{
    if (read_text(reader, node_find(map, "source"), variant, &variant->source) < 0 ||
        read_source_kernel(reader, map, variant) < 0 ||
        read_options(reader, node_find(map, "options"), variant) < 0)
        return -1;
    return variant->source ? check_source(reader, map, directory, variant) : 0;
}

#include "preload/cli/init/guess_args.h"

#include "policy/base/chars.h"
#include "policy/base/text.h"
#include "policy/name_parts.h"
#include "policy/parse/type.h"

#include <stdlib.h>
#include <string.h>

/* With the grid, these stay within the limit of a key. */
#define MOST_WORDS 100

#define WORD_BYTES 4
#define POINTER_BYTES 8

struct description {
    struct text_builder args;
    struct text_builder key;
    size_t words;
    struct guessed_args *result;
};

struct parameter {
    size_t index;
    size_t size;
    bool is_address;
    char *type; /* Empty where the name does not tell. */
};

/* Adds nothing for a C name. */
static void split_types(struct text_list *types, const char *name)
{
    const char *start = name + name_split(name).parameters;
    if (*start++ != '(')
        return;
    int depth = 0;
    for (const char *at = start; *at && depth >= 0; at++) {
        depth += chars_is_one_of(*at, "(<[{") - chars_is_one_of(*at, ")>]}");
        if ((depth < 0 || (depth == 0 && *at == ',')) && at > start) {
            text_list_add(types, strndup(start, (size_t)(at - start)));
            start = chars_skip_spaces(at + 1);
        }
    }
}

static bool drop_suffix(char *type, const char *suffix)
{
    bool has_it = text_ends_with(type, suffix);
    if (has_it)
        type[strlen(type) - strlen(suffix)] = '\0';
    return has_it;
}

/* Gives whether `const` was among them. */
static bool drop_qualifiers(char *type)
{
    bool is_const = false;
    for (bool dropped = true; dropped;) {
        dropped = drop_suffix(type, " const");
        is_const |= dropped;
        dropped |= drop_suffix(type, " volatile") || drop_suffix(type, " restrict");
    }
    return is_const;
}

/* False for a type that `args` does not know. The demangler spells C's own types in full. */
static bool find_type(const char *name, struct type *type)
{
    static const char *const prefixes[] = {"unsigned ", "signed ", "c10::"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_after(name, prefixes[i]))
            name += strlen(prefixes[i]);
    struct type component;
    return type_find(strcmp(name, "long long") == 0 ? "long" : name, type, &component);
}

static void declare_pointer(struct description *description, struct parameter *parameter)
{
    bool is_const = drop_qualifiers(parameter->type);
    struct type type;
    if (text_ends_with(parameter->type, "*"))
        description->result->obstacle =
            "it reaches memory through a table of pointers, which trials cannot follow";
    bool is_known = find_type(parameter->type, &type) && type.kind != FIELD_POINTER;
    text_append_format(&description->args, "%s%s *arg%zu", is_const ? "const " : "",
                       is_known ? parameter->type : "void", parameter->index);
}

/* Expressions know only integers, so any other scalar is declared as its bits. */
static void declare_scalar(struct description *description, const struct parameter *parameter,
                           const struct type *known)
{
    if (known && (known->kind == FIELD_SIGNED || known->kind == FIELD_UNSIGNED))
        text_append_format(&description->args, "%s arg%zu", parameter->type, parameter->index);
    else
        text_append_format(&description->args, "int%zu_t arg%zu", parameter->size * 8,
                           parameter->index);
    if (known && known->format != FLOAT_NONE) {
        text_append_format(&description->args, " /* %s */", parameter->type);
        description->result->has_bits = true;
    }
    text_append_format(&description->key, ", arg%zu", parameter->index);
}

static void declare_vector(struct description *description, const struct parameter *parameter)
{
    size_t count = parameter->size / WORD_BYTES;
    text_append_format(&description->args, "struct { int word[%zu]; } arg%zu /* %s */", count,
                       parameter->index, parameter->type);
    for (size_t i = 0; i < count; i++)
        text_append_format(&description->key, ", arg%zu.word[%zu]", parameter->index, i);
    description->words += count;
}

static void declare(struct description *description, struct parameter *parameter)
{
    size_t size = parameter->size;
    struct type type;
    drop_qualifiers(parameter->type);
    bool is_known = find_type(parameter->type, &type) && type.size == size;
    description->words++;
    if (size == POINTER_BYTES && drop_suffix(parameter->type, "*")) {
        declare_pointer(description, parameter);
    } else if (parameter->is_address && !is_known) {
        text_append_format(&description->args, "void *arg%zu", parameter->index);
    } else if (size && size <= POINTER_BYTES && !(size & (size - 1))) {
        declare_scalar(description, parameter, is_known ? &type : NULL);
    } else if (is_known && size % WORD_BYTES == 0) {
        declare_vector(description, parameter);
    } else {
        text_append_format(&description->args, "Opaque arg%zu", parameter->index);
        description->result->obstacle =
            "it takes a struct by value, whose members `args` must declare and `key` list";
    }
}

static void declare_all(struct description *description, json_object *list, const char *name)
{
    size_t count = record_length(list);
    struct text_list types = {0};
    split_types(&types, name);
    for (size_t i = 0; i < count; i++) {
        json_object *seen = json_object_array_get_idx(list, i);
        char untold[] = "";
        struct parameter parameter = {
            .index = i,
            .size = (size_t)record_integer(seen, "size"),
            .is_address = record_flag(seen, "is_address"),
            .type = types.count == count && !types.failed ? types.items[i] : untold,
        };
        text_append_format(&description->args, "%s", i ? ", " : "");
        declare(description, &parameter);
    }
    if (!count)
        text_append_format(&description->args, "void");
    text_list_clear(&types);
}

struct guessed_args guess_args(json_object *facts)
{
    struct guessed_args result = {0};
    struct description description = {.result = &result};
    json_object *list = record_get(facts, "parameters");
    text_append_format(&description.key, "grid.x, grid.y, grid.z");
    declare_all(&description, list, record_text_or(facts, "kernel", ""));
    if (!list)
        result.obstacle = "its parameters could not be read";
    else if (description.words > MOST_WORDS)
        result.obstacle = "it has more parameters than a `key` can hold";
    result.args = text_finish(&description.args);
    result.key = text_finish(&description.key);
    return result;
}

void guessed_args_clear(struct guessed_args *parameters)
{
    free(parameters->args);
    free(parameters->key);
}

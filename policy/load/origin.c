#include "policy/load/origin.h"

#include "policy/name_parts.h"
#include "policy/yaml/list.h"
#include "policy/yaml/value.h"

struct origin *origin_new(const struct reader *reader, const struct origin *includer)
{
    struct origin *origin = arena_array(reader->kept, 1, sizeof(*origin));
    if (origin && includer)
        *origin = (struct origin){.is_shipped = includer->is_shipped,
                                  .is_automatic = includer->is_automatic,
                                  .depth = includer->depth + 1,
                                  .includer = includer};
    return origin;
}

int origin_read_include(const struct reader *reader, const struct node *entry,
                        struct origin *origin, const struct node **name)
{
    static const char *const keys[] = {"file", "for_kernels", NULL};
    *name = entry;
    if (entry->kind != NODE_MAP)
        return value_check_text(reader, entry);
    struct list names;
    if (value_check_keys(reader, entry, keys, "a key of an include") < 0 ||
        list_of_texts(reader, node_find(entry, "for_kernels"), LIST_SPLIT, &names) < 0)
        return -1;
    if (!(*name = node_find(entry, "file")) || !names.count)
        return node_error(reader, entry, "an include in { } needs both `file` and `for_kernels`");
    const char **patterns = arena_array(reader->kept, names.count, sizeof(*patterns));
    if (!patterns)
        return -1;
    origin->for_kernels = patterns;
    origin->for_kernel_count = names.count;
    for (size_t i = 0; i < names.count; i++) {
        if (strpbrk(names.items[i]->text, "<(: "))
            return node_error(reader, names.items[i],
                              "`for_kernels` takes names without namespaces, template arguments "
                              "and parameters");
        if (value_string(reader, names.items[i], &patterns[i]) < 0)
            return -1;
    }
    return value_check_text(reader, *name);
}

bool origin_is_for(const struct origin *origin, const struct kernel_names *names)
{
    for (size_t i = 0; i < origin->for_kernel_count; i++)
        if (match_pattern(origin->for_kernels[i], names))
            return true;
    return false;
}

static bool covers(const struct origin *origin, const char *plain)
{
    for (size_t i = 0; i < origin->for_kernel_count; i++)
        if (match_wildcards(origin->for_kernels[i], plain))
            return true;
    return false;
}

/* "blur*" for "void image::blur*<float>". Null when out of memory. */
static const char *plain_part(struct arena *arena, const char *pattern)
{
    char *copy = arena_string(arena, pattern);
    if (!copy)
        return NULL;
    name_drop_unspelt(copy);
    size_t end = strcspn(copy, "<(");
    while (end && copy[end - 1] == ' ')
        end--;
    copy[end] = '\0';
    while (end && copy[end - 1] != ' ' && copy[end - 1] != ':')
        end--;
    return copy + end;
}

static int check_patterns(const struct reader *reader, const struct origin *origin,
                          const struct node *place, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *plain = plain_part(reader->scratch, patterns[i]);
        if (!plain)
            return -1;
        if (!covers(origin, plain))
            return node_error(reader, place, "'%s' is missing from `for_kernels` in %s", plain,
                              origin->includer->path);
    }
    return 0;
}

int origin_check_rule(const struct reader *reader, const struct origin *origin,
                      const struct node *map, const struct rule *rule)
{
    for (; origin->includer; origin = origin->includer) {
        if (!origin->for_kernel_count)
            continue;
        if (rule->load_early)
            return node_error(reader, node_find(map, "load"),
                              "`load: early` needs an include without `for_kernels` in %s",
                              origin->includer->path);
        if (rule->is_automatic && !origin->includer->is_automatic)
            return node_error(reader, map,
                              "an automatic rule needs an include without `for_kernels` in %s, or "
                              "`automatic: true` there too",
                              origin->includer->path);
        if (check_patterns(reader, origin, node_find(map, "match"), rule->patterns,
                           rule->pattern_count) < 0 ||
            check_patterns(reader, origin, node_find(map, "resembles"), rule->lookalikes,
                           rule->lookalike_count) < 0)
            return -1;
    }
    return 0;
}

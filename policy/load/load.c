#include "policy/base/chars.h"
#include "policy/base/name_table.h"
#include "policy/base/text.h"
#include "policy/load/files.h"
#include "policy/load/read_rule.h"
#include "policy/load/schema.h"
#include "policy/match.h"
#include "policy/yaml/document.h"
#include "policy/yaml/list.h"
#include "policy/yaml/value.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define EXAMPLE "`for: [{T: float}, {T: double}]`"

static int read_names(const struct reader *reader, const struct node *names,
                      struct name_table **values)
{
    if (value_check_map(reader, names, "those in " EXAMPLE) < 0)
        return -1;
    for (size_t i = 0; i < names->count; i += 2) {
        const struct node *name = names->items[i];
        if (!chars_is_identifier(name->text))
            return node_error(reader, name, "'%s' is not a name such as T in " EXAMPLE, name->text);
        if (names->items[i + 1]->kind != NODE_TEXT)
            return node_error(reader, name, "'%s' needs one value in each map, as in " EXAMPLE,
                              name->text);
        if (name_table_set(values, reader->scratch, name->text, names->items[i + 1]->text) < 0)
            return -1;
    }
    return 0;
}

static int replace_in_text(const struct reader *reader, const struct node *node,
                           const struct name_table *values, const struct node **copy)
{
    struct text_builder text = {0};
    struct mention mention;
    const char *rest = node->text;
    for (const char *c = rest; chars_find_mention(c, false, &mention); c = mention.end) {
        const char *value = name_table_find(values, mention.name, mention.length);
        if (!value || text.length > NODE_MAX_TEXT)
            continue;
        text_append_format(&text, "%.*s%s", (int)(mention.start - rest), rest, value);
        rest = mention.end;
    }
    *copy = node;
    if (rest == node->text)
        return 0;
    text_append(&text, rest, strlen(rest));
    size_t length = text.length;
    char *replaced = text_finish(&text);
    *copy = node_with_text(reader, node, replaced);
    free(replaced);
    if (length > NODE_MAX_TEXT)
        return node_error(reader, node, "after `for`, this text is over the limit of %d bytes",
                          NODE_MAX_TEXT);
    return *copy ? node_charge(reader, node, length) : -1;
}

/* The entry `skipped` of the node is not looked into. */
static int replace(const struct reader *reader, const struct node *node,
                   const struct name_table *values, const struct node *skipped,
                   const struct node **copy)
{
    if (node->count == 0)
        return replace_in_text(reader, node, values, copy);
    struct node *parent = arena_array(reader->scratch, 1, sizeof(*parent));
    const struct node **items = arena_array(reader->scratch, node->count, sizeof(*items));
    if (!parent || !items)
        return -1;
    *parent = *node;
    parent->items = items;
    *copy = parent;
    for (size_t i = 0; i < node->count; i++) {
        items[i] = node->items[i];
        if (items[i] != skipped && replace(reader, items[i], values, NULL, &items[i]) < 0)
            return -1;
    }
    return node->kind == NODE_MAP ? node_check_unique(reader, parent) : 0;
}

/* The copy is in scratch memory. Other $NAMEs are left for params. */
static int expand_for(const struct reader *reader, const struct node *rule,
                      const struct node *names, const struct node **copy)
{
    const struct node *repeats = node_find(rule, "for");
    struct name_table *values = NULL;
    if (read_names(reader, names, &values) < 0 ||
        node_charge(reader, names, rule->weight - repeats->weight) < 0)
        return -1;
    return replace(reader, rule, values, repeats, copy);
}

#define MAX_RULES 16384
#define MAX_FILES 1024
#define MAX_INCLUDE_DEPTH 16

struct loaded_policy {
    struct policy policy; /* First, so that policy_free finds the rest. */
    struct arena arena;
};

struct loader {
    struct reader reader; /* Its scratch memory lasts for the whole load. */
    struct arena rule_scratch;
    const char *shipped;
    struct name_table *files;
    size_t file_count;
    struct rule *rules;
    size_t rule_count;
};

/* A file that is being loaded. The list of policies is one without a path. */
struct origin {
    const char *path;
    const char *directory;
    bool is_shipped;
    bool is_automatic;
    unsigned depth;
    const struct origin *includer;
};

static int load_file(struct loader *loader, const struct node *name, const struct origin *includer);

/* `names` is one map of the rule's `for`, or null. */
static int add_rule(struct loader *loader, const struct origin *origin, const struct node *map,
                    const struct node *names)
{
    struct reader reader = loader->reader;
    if (loader->rule_count == MAX_RULES)
        return node_error(&reader, map, "the policy is over the limit of %d rules", MAX_RULES);
    loader->rules = arena_grow(reader.kept, loader->rules, loader->rule_count, sizeof(struct rule));
    if (!loader->rules)
        return -1;
    struct rule *rule = &loader->rules[loader->rule_count++];
    *rule = (struct rule){.file = origin->path,
                          .directory = origin->directory,
                          .is_shipped = origin->is_shipped,
                          .is_automatic = origin->is_automatic};
    reader.scratch = &loader->rule_scratch;
    arena_clear(reader.scratch);
    if (names && expand_for(&reader, map, names, &map) < 0)
        return -1;
    return read_rule(&reader, map, rule);
}

static int add_rules(struct loader *loader, const struct origin *origin, const struct node *map)
{
    const struct reader *reader = &loader->reader;
    if (value_check_map(reader, map, "{match: NAME, variants: [...]} for a rule") < 0)
        return -1;
    bool is_exact = true;
    if (origin->is_automatic &&
        value_boolean(reader, node_find(map, "deterministic"), &is_exact) < 0)
        return -1;
    if (!is_exact)
        return 0;
    const struct node *repeats = node_find(map, "for");
    if (!repeats)
        return add_rule(loader, origin, map, NULL);
    struct list maps;
    if (list_of_nodes(reader, repeats, &maps) < 0)
        return -1;
    if (!maps.count)
        return node_error(reader, repeats, "`for` needs at least one map");
    for (size_t i = 0; i < maps.count; i++) {
        if (add_rule(loader, origin, map, maps.items[i]) == 0)
            continue;
        if (i > 0 && reader->error->message)
            error_format(reader->error, "%s (with map %zu of `for`)", reader->error->message,
                         i + 1);
        return -1;
    }
    return 0;
}

static int check_root(const struct reader *reader, const struct node *root, const char *path)
{
    const struct node start = {.file = path, .line = 1, .column = 1};
    if (root->kind == NODE_EMPTY)
        return node_error(reader, &start, "the file is empty; a policy has `kernels` or `include`");
    if (root->kind != NODE_MAP || node_find(root, "match"))
        return node_error(reader, root, "a policy lists its rules under a line `kernels:`");
    /* Another version may have other keys. */
    const struct node *version = node_find(root, "version");
    struct integer number;
    if (version && (number_whole(version->text, &number) != NUMBER_OK || number.negative ||
                    number.magnitude != 1))
        return node_error(reader, version, "this ktune reads `version: 1`, not '%s'",
                          version->text);
    return schema_check(reader, root, SCHEMA_POLICY);
}

/* Null also for a key whose entries are all commented out. */
static const struct node *find_section(const struct node *root, const char *key)
{
    const struct node *node = node_find(root, key);
    return node && node->kind != NODE_EMPTY ? node : NULL;
}

static int load_root(struct loader *loader, struct origin *origin, const struct node *root)
{
    const struct reader *reader = &loader->reader;
    if (check_root(reader, root, origin->path) < 0 ||
        value_boolean(reader, node_find(root, "automatic"), &origin->is_automatic) < 0)
        return -1;
    origin->is_automatic |= origin->includer->is_automatic;
    const struct node *kernels = find_section(root, "kernels");
    struct list rules = {0};
    struct list includes;
    if ((kernels && list_of_nodes(reader, kernels, &rules) < 0) ||
        list_of_texts(reader, find_section(root, "include"), 0, &includes) < 0)
        return -1;
    for (size_t i = 0; i < rules.count; i++)
        if (add_rules(loader, origin, rules.items[i]) < 0)
            return -1;
    for (size_t i = 0; i < includes.count; i++)
        if (load_file(loader, includes.items[i], origin) < 0)
            return -1;
    return 0;
}

static int admit_file(struct loader *loader, const struct node *name, struct origin *origin)
{
    const struct reader *reader = &loader->reader;
    if (origin->depth > MAX_INCLUDE_DEPTH)
        return node_error(reader, name, "includes nest beyond the limit of %d levels",
                          MAX_INCLUDE_DEPTH);
    if (++loader->file_count > MAX_FILES)
        return node_error(reader, name, "the policy is over the limit of %d files", MAX_FILES);
    size_t length = (size_t)(strrchr(origin->path, '/') - origin->path);
    origin->directory = arena_copy(reader->kept, origin->path, length ? length : 1);
    if (!origin->directory)
        return -1;
    return name_table_set(&loader->files, reader->scratch, origin->path, origin->path);
}

static int load_file(struct loader *loader, const struct node *name, const struct origin *includer)
{
    const struct reader *reader = &loader->reader;
    struct origin origin = {
        .is_shipped = includer->is_shipped, .depth = includer->depth + 1, .includer = includer};
    if (files_locate(reader, name, includer->directory, loader->shipped, &origin.path,
                     &origin.is_shipped) < 0)
        return -1;
    for (const struct origin *open = includer; open->includer; open = open->includer)
        if (strcmp(open->path, origin.path) == 0)
            return node_error(reader, name, "includes go in a circle: this leads back to %s",
                              origin.path);
    if (name_table_find(loader->files, origin.path, strlen(origin.path)))
        return 0;
    struct document document = {.file = origin.path};
    const struct node *root;
    if (admit_file(loader, name, &origin) < 0 || files_read(reader, name, &document) < 0 ||
        document_parse(reader, &document, &root) < 0)
        return -1;
    return load_root(loader, &origin, root);
}

static int load_list(struct loader *loader, const char *list, const char *base)
{
    const struct origin origin = {.directory = base};
    for (list += strspn(list, ":"); *list; list += strspn(list, ":")) {
        size_t length = strcspn(list, ":");
        struct node name = {.kind = NODE_TEXT,
                            .text = arena_copy(loader->reader.scratch, list, length)};
        if (!name.text || load_file(loader, &name, &origin) < 0)
            return -1;
        list += length;
    }
    return loader->file_count ? 0 : error_set(loader->reader.error, "no policy is named");
}

struct policy *policy_new(const char *list, const struct policy_places *places, struct error *error)
{
    error_clear(error);
    struct loaded_policy *loaded = calloc(1, sizeof(*loaded));
    if (!loaded)
        return NULL;
    struct arena scratch = {0};
    size_t expanded = 0;
    struct loader loader = {.reader = {&loaded->arena, &scratch, error, &expanded},
                            .shipped = places->shipped};
    int result = load_list(&loader, list, places->base);
    loaded->policy = (struct policy){.rules = loader.rules, .rule_count = loader.rule_count};
    if (result == 0)
        result = match_index_policy(&loaded->policy, &loaded->arena);
    if (result < 0 && (loaded->arena.is_full || scratch.is_full || loader.rule_scratch.is_full))
        error_format(error, "the policy is over the limit of %d MiB of memory", ARENA_MAX_MIB);
    arena_clear(&scratch);
    arena_clear(&loader.rule_scratch);
    if (result < 0) {
        policy_free(&loaded->policy);
        return NULL;
    }
    return &loaded->policy;
}

void policy_free(struct policy *policy)
{
    struct loaded_policy *loaded = (struct loaded_policy *)policy;
    if (loaded)
        arena_clear(&loaded->arena);
    free(loaded);
}

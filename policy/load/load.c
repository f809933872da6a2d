#include "policy/load/load.h"

#include "policy/base/name_table.h"
#include "policy/load/define.h"
#include "policy/load/files.h"
#include "policy/load/read_rule.h"
#include "policy/load/repeat.h"
#include "policy/load/schema.h"
#include "policy/match.h"
#include "policy/yaml/document.h"
#include "policy/yaml/list.h"
#include "policy/yaml/value.h"

#include <stdlib.h>
#include <string.h>

#define MAX_RULES 16384
#define MAX_FILES 1024
#define MAX_INCLUDE_DEPTH 16

struct loader {
    struct reader reader; /* Its scratch memory lasts for the whole load. */
    struct arena rule_scratch;
    struct arena scratch;
    size_t expanded;
    struct loaded_policy *loaded;
    bool defers;
    struct name_table *roots;    /* Of the files that have been read, by path. */
    struct name_table *included; /* The paths of those whose rules have been added. */
    size_t file_count;
    struct name_table *definitions; /* Of the file whose rules are being added. */
    struct rule *rules;
    size_t rule_count;
};

static int load_file(struct loader *loader, const struct node *entry,
                     const struct origin *includer);

/* `automatic` leaves out the rules with `deterministic: false`. */
static int is_left_out(const struct reader *reader, const struct origin *origin,
                       const struct node *map, bool *result)
{
    bool is_exact = true;
    if (origin->is_automatic &&
        value_boolean(reader, node_find(map, "deterministic"), &is_exact) < 0)
        return -1;
    *result = !is_exact;
    return 0;
}

static int add_rule(struct loader *loader, const struct origin *origin, const struct repeat *repeat)
{
    struct reader reader = loader->reader;
    reader.scratch = &loader->rule_scratch;
    arena_clear(reader.scratch);
    const struct node *map;
    bool is_skipped;
    if (repeat_copy(&reader, repeat, &map) < 0 ||
        is_left_out(&reader, origin, map, &is_skipped) < 0)
        return -1;
    if (is_skipped)
        return 0;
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
    return read_rule(&reader, map, rule) < 0 ? -1 : origin_check_rule(&reader, origin, map, rule);
}

static int add_copies(struct loader *loader, const struct origin *origin, const struct node *map)
{
    const struct reader *reader = &loader->reader;
    if (value_check_map(reader, map, "{match: NAME, variants: [...]} for a rule") < 0)
        return -1;
    const struct node *deterministic = node_find(map, "deterministic");
    bool is_skipped = false;
    if (deterministic && !strchr(deterministic->text, '$') &&
        is_left_out(reader, origin, map, &is_skipped) < 0)
        return -1;
    if (is_skipped)
        return 0;
    struct repeat repeat;
    if (repeat_begin(reader, map, loader->definitions, &repeat) < 0)
        return -1;
    do {
        if (add_rule(loader, origin, &repeat) < 0) {
            repeat_explain(reader, &repeat);
            return -1;
        }
    } while (repeat_next(&repeat));
    return 0;
}

/* An entry that is a definition's name may stand for several rules. */
static int add_entry(struct loader *loader, const struct origin *origin, const struct node *entry)
{
    const struct reader *reader = &loader->reader;
    const struct node *copy;
    if (substitute_definitions(reader, loader->definitions, entry, &copy) < 0)
        return -1;
    struct list rules = {&copy, 1};
    if (entry->kind == NODE_TEXT && list_of_nodes(reader, copy, &rules) < 0)
        return -1;
    for (size_t i = 0; i < rules.count; i++) {
        /* A rule's place is in the file that lists it. */
        struct node map = *rules.items[i];
        map.file = entry->file;
        map.line = entry->line;
        map.column = entry->column;
        if (add_copies(loader, origin, &map) < 0)
            return -1;
    }
    return 0;
}

static int add_rules(struct loader *loader, const struct origin *origin, const struct node *entry)
{
    struct error *error = loader->reader.error;
    if (add_entry(loader, origin, entry) == 0)
        return 0;
    /* The error may lie in a definition that many rules use. */
    if (loader->definitions && error->message)
        error_format(error, "%s (in the rule at %s:%u)", error->message, entry->file, entry->line);
    return -1;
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

/* Gives the origin its path and directory. */
static int locate(struct loader *loader, const struct node *name, struct origin *origin)
{
    const struct reader *reader = &loader->reader;
    if (files_locate(reader, name, origin->includer->directory, loader->loaded->shipped,
                     &origin->path, &origin->is_shipped) < 0)
        return -1;
    size_t length = (size_t)(strrchr(origin->path, '/') - origin->path);
    origin->directory = arena_copy(reader->kept, origin->path, length ? length : 1);
    return origin->directory ? 0 : -1;
}

/* A file is read once. */
static int read_root(struct loader *loader, const struct node *name, const struct origin *origin,
                     const struct node **root)
{
    const struct reader *reader = &loader->reader;
    if ((*root = name_table_find(loader->roots, origin->path, strlen(origin->path))))
        return 0;
    if (origin->depth > MAX_INCLUDE_DEPTH)
        return node_error(reader, name, "includes nest beyond the limit of %d levels",
                          MAX_INCLUDE_DEPTH);
    if (++loader->file_count > MAX_FILES)
        return node_error(reader, name, "the policy is over the limit of %d files", MAX_FILES);
    struct document document = {.file = origin->path};
    if (files_read(reader, name, &document) < 0 || document_parse(reader, &document, root) < 0 ||
        check_root(reader, *root, origin->path) < 0)
        return -1;
    return name_table_set(&loader->roots, reader->scratch, origin->path, *root);
}

/* Adds the file's definitions and those that it imports, unless it is among the paths `seen`. */
static int gather_definitions(struct loader *loader, const struct origin *origin,
                              const struct node *root, struct name_table **seen)
{
    const struct reader *reader = &loader->reader;
    if (name_table_find(*seen, origin->path, strlen(origin->path)))
        return 0;
    struct list imports;
    if (name_table_set(seen, reader->scratch, origin->path, origin->path) < 0 ||
        list_of_texts(reader, find_section(root, "import"), 0, &imports) < 0)
        return -1;
    for (size_t i = 0; i < imports.count; i++) {
        struct origin *imported = origin_new(reader, origin);
        const struct node *other;
        if (!imported || locate(loader, imports.items[i], imported) < 0 ||
            read_root(loader, imports.items[i], imported, &other) < 0 ||
            gather_definitions(loader, imported, other, seen) < 0)
            return -1;
    }
    const struct node *own = find_section(root, "define");
    return own ? define_read(reader, own, &loader->definitions) : 0;
}

static int list_includes(const struct reader *reader, const struct node *node, struct list *list)
{
    bool has_map = node && node->kind == NODE_MAP;
    for (size_t i = 0; node && i < node->count; i++)
        has_map |= node->items[i]->kind == NODE_MAP;
    return has_map ? list_of_nodes(reader, node, list) : list_of_texts(reader, node, 0, list);
}

static int load_contents(struct loader *loader, const struct node *name, struct origin *origin)
{
    const struct reader *reader = &loader->reader;
    const struct node *root;
    struct name_table *seen = NULL;
    bool is_automatic = false;
    loader->definitions = NULL;
    if (read_root(loader, name, origin, &root) < 0 ||
        value_boolean(reader, node_find(root, "automatic"), &is_automatic) < 0 ||
        gather_definitions(loader, origin, root, &seen) < 0)
        return -1;
    origin->is_automatic |= is_automatic;
    const struct node *kernels = find_section(root, "kernels");
    struct list rules = {0};
    struct list includes;
    if ((kernels && list_of_nodes(reader, kernels, &rules) < 0) ||
        list_includes(reader, find_section(root, "include"), &includes) < 0)
        return -1;
    for (size_t i = 0; i < rules.count; i++)
        if (add_rules(loader, origin, rules.items[i]) < 0)
            return -1;
    for (size_t i = 0; i < includes.count; i++)
        if (load_file(loader, includes.items[i], origin) < 0)
            return -1;
    return 0;
}

static int defer(struct loader *loader, const struct origin *origin)
{
    struct loaded_policy *loaded = loader->loaded;
    struct deferred *grown =
        arena_grow(&loaded->arena, loaded->deferred, loaded->deferred_count, sizeof(*grown));
    if (!grown)
        return -1;
    grown[loaded->deferred_count++] = (struct deferred){origin, .position = loader->rule_count};
    loaded->deferred = grown;
    return 0;
}

/* A file that is read on demand cannot know what others have included. */
static int load_as_on_demand(struct loader *loader, const struct node *name, struct origin *origin)
{
    struct name_table *included = loader->included;
    loader->included = NULL;
    int result = load_contents(loader, name, origin);
    loader->included = included;
    return result;
}

static int load_file(struct loader *loader, const struct node *entry, const struct origin *includer)
{
    const struct reader *reader = &loader->reader;
    struct origin *origin = origin_new(reader, includer);
    const struct node *name;
    if (!origin || origin_read_include(reader, entry, origin, &name) < 0 ||
        locate(loader, name, origin) < 0)
        return -1;
    for (const struct origin *open = includer; open->includer; open = open->includer)
        if (strcmp(open->path, origin->path) == 0)
            return node_error(reader, name, "includes go in a circle: this leads back to %s",
                              origin->path);
    if (name_table_find(loader->included, origin->path, strlen(origin->path)))
        return 0;
    if (name_table_set(&loader->included, reader->scratch, origin->path, origin->path) < 0)
        return -1;
    if (!origin->for_kernel_count)
        return load_contents(loader, name, origin);
    return loader->defers ? defer(loader, origin) : load_as_on_demand(loader, name, origin);
}

static int load_list(struct loader *loader, const char *list, const struct policy_places *places)
{
    const struct reader *reader = &loader->reader;
    struct origin *origin = origin_new(reader, NULL);
    if (!origin || (places->shipped &&
                    !(loader->loaded->shipped = arena_string(reader->kept, places->shipped))))
        return -1;
    origin->directory = places->base;
    for (list += strspn(list, ":"); *list; list += strspn(list, ":")) {
        size_t length = strcspn(list, ":");
        struct node name = {.kind = NODE_TEXT, .text = arena_copy(reader->scratch, list, length)};
        if (!name.text || load_file(loader, &name, origin) < 0)
            return -1;
        list += length;
    }
    return loader->file_count ? 0 : error_set(reader->error, "no policy is named");
}

/* False when out of memory. */
static bool begin(struct loader *loader, bool defers, struct error *error)
{
    error_clear(error);
    struct loaded_policy *loaded = calloc(1, sizeof(*loaded));
    if (loaded)
        *loader =
            (struct loader){.reader = {&loaded->arena, &loader->scratch, error, &loader->expanded},
                            .loaded = loaded,
                            .defers = defers};
    return loaded;
}

static struct loaded_policy *finish(struct loader *loader, int result)
{
    struct loaded_policy *loaded = loader->loaded;
    loaded->policy = (struct policy){.rules = loader->rules, .rule_count = loader->rule_count};
    if (result == 0)
        result = match_index_policy(&loaded->policy, &loaded->arena);
    if (result < 0 &&
        (loaded->arena.is_full || loader->scratch.is_full || loader->rule_scratch.is_full))
        error_format(loader->reader.error, "the policy is over the limit of %d MiB of memory",
                     ARENA_MAX_MIB);
    arena_clear(&loader->scratch);
    arena_clear(&loader->rule_scratch);
    if (result == 0)
        return loaded;
    policy_free(&loaded->policy);
    return NULL;
}

struct loaded_policy *load_policies(const char *list, const struct policy_places *places,
                                    bool defers, struct error *error)
{
    struct loader loader;
    return begin(&loader, defers, error) ? finish(&loader, load_list(&loader, list, places)) : NULL;
}

struct loaded_policy *load_part(const struct loaded_policy *whole, const struct deferred *deferred,
                                struct error *error)
{
    struct loader loader;
    if (!begin(&loader, true, error))
        return NULL;
    loader.loaded->shipped = whole->shipped;
    /* Other threads may be reading the deferred one. */
    struct origin *origin = origin_new(&loader.reader, NULL);
    if (!origin)
        return finish(&loader, -1);
    *origin = *deferred->origin;
    const struct node name = {.kind = NODE_TEXT, .text = origin->path};
    return finish(&loader, load_contents(&loader, &name, origin));
}

struct policy *policy_new(const char *list, const struct policy_places *places, struct error *error)
{
    return (struct policy *)load_policies(list, places, false, error);
}

void policy_free(struct policy *policy)
{
    struct loaded_policy *loaded = (struct loaded_policy *)policy;
    if (!loaded)
        return;
    for (size_t i = 0; i < loaded->deferred_count; i++)
        policy_free((struct policy *)loaded->deferred[i].part);
    arena_clear(&loaded->arena);
    error_clear(&loaded->error);
    free(loaded);
}

#include "policy/load/read_args.h"

#include "policy/parse/declaration.h"
#include "policy/parse/expression_parser.h"
#include "policy/yaml/value.h"

/* Pointers must be fields of their own, for they are captured one by one. */
static bool has_parts(const struct type *type)
{
    bool is_array = type->length && !type->is_vector;
    return type->members ||
           (is_array && (type->element->kind == FIELD_POINTER || type->element->members));
}

static int declare(const struct reader *reader, struct symbols *symbols, const struct node *place,
                   struct symbol whole)
{
    const struct type *type = whole.type;
    if (symbol_add(reader, symbols, place, whole) < 0)
        return -1;
    size_t count = !has_parts(type) ? 0 : type->members ? type->member_count : type->length;
    for (size_t i = 0; i < count; i++) {
        struct symbol part = {.parameter = whole.parameter};
        if (type->members) {
            part.name = arena_format(reader->kept, "%s.%s", whole.name, type->members[i].name);
            part.type = type->members[i].type;
            part.offset = whole.offset + type->members[i].offset;
        } else {
            part.name = arena_format(reader->kept, "%s[%zu]", whole.name, i);
            part.type = type->element;
            part.offset = whole.offset + i * type->element->size;
        }
        if (declare(reader, symbols, place, part) < 0)
            return -1;
    }
    return 0;
}

static bool may_hold_pointers(const struct type *type)
{
    bool holds = type->kind == FIELD_POINTER || type->kind == FIELD_OPAQUE ||
                 (type->length && may_hold_pointers(type->element));
    for (size_t i = 0; type->members && i < type->member_count; i++)
        holds |= may_hold_pointers(type->members[i].type);
    return holds;
}

static struct field field_of(const struct symbol *symbol)
{
    const struct type *type = symbol->type;
    struct field field = {.name = symbol->name,
                          .kind = type->kind,
                          .parameter = symbol->parameter,
                          .offset = symbol->offset,
                          .size = type->size};
    if (type->kind == FIELD_POINTER)
        field.buffer = (struct buffer){.element_size = type->element->size,
                                       .format = type->element->format,
                                       .may_hold_pointers = may_hold_pointers(type->element),
                                       .is_const = type->element->is_const,
                                       .is_volatile = type->element->is_volatile};
    return field;
}

static int make_fields(const struct reader *reader, struct symbols *symbols,
                       struct signature *signature)
{
    struct field *fields = arena_array(reader->kept, symbols->count, sizeof(*fields));
    if (!fields)
        return -1;
    signature->fields = fields;
    for (struct symbol *symbol = symbols->first; symbol; symbol = symbol->next) {
        if (has_parts(symbol->type))
            continue;
        symbol->field = &fields[signature->field_count++];
        *symbol->field = field_of(symbol);
    }
    return 0;
}

/* A struct's padding at the end is not required, since it may be packed or go on. */
static struct declared_size size_of(const struct type *type)
{
    if (!type->members)
        return (struct declared_size){type->size, type->kind == FIELD_OPAQUE};
    const struct member *last = &type->members[type->member_count - 1];
    return (struct declared_size){last->offset + last->type->size, true};
}

static int declare_parameters(const struct reader *reader, const struct declarations *declarations,
                              struct symbols *symbols, struct signature *signature)
{
    struct declared_size *sizes = arena_array(reader->kept, declarations->count, sizeof(*sizes));
    if (!sizes)
        return -1;
    *signature = (struct signature){.parameter_count = declarations->count, .sizes = sizes};
    for (size_t i = 0; i < declarations->count; i++) {
        const struct declaration *declaration = &declarations->items[i];
        struct symbol symbol = {.name = declaration->name
                                            ? arena_string(reader->kept, declaration->name)
                                            : arena_format(reader->kept, "#%zu", i + 1),
                                .type = declaration->type,
                                .parameter = i,
                                .is_parameter = true};
        sizes[i] = size_of(declaration->type);
        if (declare(reader, symbols, declaration->place, symbol) < 0)
            return -1;
    }
    return make_fields(reader, symbols, signature);
}

static int refuse_element(const struct reader *reader, const struct symbol *symbol,
                          const struct node *count)
{
    const char *type = symbol->type->element->name;
    struct suggestion nearest = {.word = type, .length = type ? strlen(type) : 0};
    if (type)
        type_offer_names(&nearest);
    if (suggestion_is_close(&nearest))
        return node_error(reader, count,
                          "'%s' cannot have a size, since its type '%s' is unknown; did you mean "
                          "'%s'?",
                          symbol->name, type, nearest.best);
    return node_error(reader, count,
                      "'%s' cannot have a size, since its type is unknown; declare it as char, "
                      "with the size in bytes",
                      symbol->name);
}

static int set_count(const struct reader *reader, const struct vocabulary *vocabulary,
                     const struct symbol *symbol, const struct node *count)
{
    struct buffer *buffer = &symbol->field->buffer;
    if (buffer->count)
        return node_error(reader, count, "'%s' already has a size in `args`", symbol->name);
    if (!buffer->element_size)
        return refuse_element(reader, symbol, count);
    return expression_parse(reader, count, vocabulary, &buffer->count);
}

static int read_sizes(const struct reader *reader, const struct node *sizes,
                      const struct vocabulary *vocabulary)
{
    if (value_check_map(reader, sizes, "{out: n}") < 0)
        return -1;
    for (size_t i = 0; i < sizes->count; i += 2) {
        struct symbol *symbol;
        if (args_find_buffer(reader, vocabulary->symbols, sizes->items[i], &symbol) < 0 ||
            set_count(reader, vocabulary, symbol, sizes->items[i + 1]) < 0)
            return -1;
    }
    return 0;
}

int read_args(const struct reader *reader, const struct node *rule,
              const struct vocabulary *vocabulary, struct signature *signature)
{
    struct declarations declarations;
    if (declaration_parse(reader, node_find(rule, "args"), &declarations) < 0 ||
        declare_parameters(reader, &declarations, vocabulary->symbols, signature) < 0)
        return -1;
    for (const struct symbol *symbol = vocabulary->symbols->first; symbol; symbol = symbol->next) {
        const struct node *count = declarations.items[symbol->parameter].count;
        if (count && set_count(reader, vocabulary, symbol, count) < 0)
            return -1;
    }
    const struct node *sizes = node_find(rule, "sizes");
    return sizes ? read_sizes(reader, sizes, vocabulary) : 0;
}

int args_find_buffer(const struct reader *reader, struct symbols *symbols, const struct node *name,
                     struct symbol **symbol)
{
    struct suggestion nearest = {.word = name->text, .length = strlen(name->text)};
    if (symbol_find(reader, symbols, name, nearest.word, nearest.length, symbol) < 0)
        return -1;
    if (*symbol && symbol_is_pointer(*symbol))
        return 0;
    if (symbol_check_typed(reader, symbols, name, nearest.word, nearest.length) < 0)
        return -1;
    symbol_offer(symbols, symbol_is_pointer, &nearest);
    return node_error_unknown(reader, name, &nearest, "a buffer in `args`");
}

int args_find_output(const struct reader *reader, struct symbols *symbols, const struct node *name,
                     const char *key, struct field **field)
{
    struct symbol *symbol;
    if (args_find_buffer(reader, symbols, name, &symbol) < 0)
        return -1;
    *field = symbol->field;
    if ((*field)->buffer.is_const)
        return node_error(reader, name, "'%s' is const, so it cannot be in `%s`", name->text, key);
    if (!(*field)->buffer.count)
        return node_error(reader, name, "`%s` needs the size of '%s'; give it in `args` or `sizes`",
                          key, name->text);
    return 0;
}

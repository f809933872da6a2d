#include "policy/parse/declaration.h"

#include "policy/base/chars.h"
#include "policy/base/text.h"
#include "policy/parse/expression_parser.h"
#include "policy/parse/specifier.h"
#include "policy/yaml/list.h"

#include <string.h>

static int parse_base(struct cursor *cursor, unsigned depth, const struct type **result);

static struct type *keep_type(const struct cursor *cursor, struct type type)
{
    struct type *copy = arena_array(cursor->reader->scratch, 1, sizeof(*copy));
    if (copy)
        *copy = type;
    return copy;
}

static int refuse_size(const struct cursor *cursor, const struct node *place)
{
    return node_error(cursor->reader, place, "this is over the limit of %d bytes for a parameter",
                      DECLARATION_MAX_BYTES);
}

/* What stands in the next pair of square brackets. */
static int parse_extent(struct cursor *cursor, const struct node **extent)
{
    const char *start = cursor->at;
    const char *end = start;
    for (long open = 0; *end && (*end != ']' || open > 0); end++)
        open += (*end == '[') - (*end == ']');
    cursor->at = end;
    *extent = node_slice(cursor->reader, cursor->node, start, end);
    return *extent ? cursor_expect(cursor, "]") : -1;
}

/* Several extents multiply. */
static int parse_extents(struct cursor *cursor, struct declaration *declaration)
{
    const struct reader *reader = cursor->reader;
    const struct node **count = &declaration->count;
    while (cursor_take(cursor, "[")) {
        const struct node *extent;
        if (declaration->rank == DECLARATION_MAX_DEPTH)
            return cursor_error(cursor, "this array is over the limit of %d dimensions",
                                DECLARATION_MAX_DEPTH);
        if (parse_extent(cursor, &extent) < 0)
            return -1;
        declaration->extents[declaration->rank++] = extent;
        if (!*count)
            *count = extent;
        else if (*(*count)->text)
            *count = node_with_text(
                reader, *count,
                arena_format(reader->scratch, "(%s) * (%s)", (*count)->text, extent->text));
        if (!*count)
            return -1;
    }
    return 0;
}

/* Stars, a name and extents. The extents are left out of the type. */
static int parse_declarator(struct cursor *cursor, const struct type *type,
                            struct declaration *declaration)
{
    while (cursor_take(cursor, "*") || cursor_take(cursor, "&")) {
        struct type *pointer = keep_type(cursor, type_pointer(type));
        if (!pointer)
            return -1;
        specifier_qualifiers(cursor, pointer);
        type = pointer;
    }
    if (*cursor->at == '(')
        return cursor_error(cursor, "expected a name, not '('; `args` takes the parameters alone, "
                                    "and a pointer to a function or array as `void *`");
    size_t length = chars_identifier_length(cursor->at);
    if (specifier_is_keyword(cursor->at, length))
        return cursor_expected(cursor, "a name");
    const struct node *place =
        node_slice(cursor->reader, cursor->node, cursor->at, cursor->at + length);
    if (!place)
        return -1;
    *declaration =
        (struct declaration){.name = length ? place->text : NULL, .type = type, .place = place};
    cursor_skip(cursor, length);
    return parse_extents(cursor, declaration);
}

/* Gives null where one is negative, so that the array has only its flat index. */
static int read_extents(const struct reader *reader, const struct declaration *member,
                        const size_t **result)
{
    size_t *extents = arena_array(reader->scratch, member->rank, sizeof(*extents));
    if (!extents)
        return -1;
    *result = extents;
    for (size_t i = 0; i < member->rank; i++) {
        int64_t extent;
        if (expression_parse_constant(reader, member->extents[i], &extent) < 0)
            return -1;
        if (extent < 0)
            *result = NULL;
        extents[i] = (size_t)extent;
    }
    return 0;
}

static int make_array(const struct cursor *cursor, struct declaration *member)
{
    const struct type *element = member->type;
    int64_t length;
    if (expression_parse_constant(cursor->reader, member->count, &length) < 0)
        return -1;
    if (length < 1)
        return node_error(cursor->reader, member->count, "an array needs at least one element");
    if (length > DECLARATION_MAX_BYTES)
        return refuse_size(cursor, member->count);
    if (!element->size)
        return 0;
    const size_t *extents = NULL;
    if (member->rank > 1 && read_extents(cursor->reader, member, &extents) < 0)
        return -1;
    member->type = keep_type(cursor, (struct type){.kind = FIELD_PLAIN,
                                                   .size = element->size * (size_t)length,
                                                   .alignment = element->alignment,
                                                   .element = element,
                                                   .length = (size_t)length,
                                                   .extents = extents,
                                                   .rank = extents ? member->rank : 0});
    return member->type ? 0 : -1;
}

/* The type's size is where its members end so far. */
static int add_member(struct cursor *cursor, const struct type *base, struct type *type)
{
    const struct reader *reader = cursor->reader;
    struct declaration member;
    if (parse_declarator(cursor, base, &member) < 0)
        return -1;
    if (!member.name)
        return node_error(reader, member.place, "a member of a struct needs a name");
    if (member.type->is_void)
        return node_error(reader, member.place, "'%s' cannot be void", member.name);
    const struct member *last = type->member_count ? &type->members[type->member_count - 1] : NULL;
    if (last && !last->type->size)
        return node_error(reader, member.place,
                          "the offset of '%s' is unknown, since '%s' has an unknown type; such a "
                          "member can only be last",
                          member.name, last->name);
    if (member.count && make_array(cursor, &member) < 0)
        return -1;
    if (member.type->members && !member.type->size)
        return node_error(reader, member.place,
                          "the offset of '%s' is unknown, since it holds an unknown type",
                          member.name);

    struct member *members =
        arena_grow(reader->scratch, (void *)type->members, type->member_count, sizeof(*members));
    if (!members)
        return -1;
    size_t offset = round_up(type->size, member.type->alignment);
    members[type->member_count++] = (struct member){member.name, member.type, offset};
    type->members = members;
    type->size = offset + member.type->size;
    if (member.type->alignment > type->alignment)
        type->alignment = member.type->alignment;
    return type->size > DECLARATION_MAX_BYTES ? refuse_size(cursor, member.place) : 0;
}

static int parse_members(struct cursor *cursor, unsigned depth, struct type *type)
{
    if (depth == DECLARATION_MAX_DEPTH)
        return cursor_error(cursor, "structs nest beyond the limit of %d levels",
                            DECLARATION_MAX_DEPTH);
    type->kind = FIELD_PLAIN;
    type->alignment = 1;
    do {
        const struct type *base;
        if (parse_base(cursor, depth + 1, &base) < 0)
            return -1;
        do {
            if (add_member(cursor, base, type) < 0)
                return -1;
        } while (cursor_take(cursor, ","));
        if (*cursor->at != '}' && cursor_expect(cursor, ";") < 0)
            return -1;
    } while (!cursor_take(cursor, "}"));
    bool is_known = type->members[type->member_count - 1].type->size;
    type->size = is_known ? round_up(type->size, type->alignment) : 0;
    return 0;
}

static int parse_base(struct cursor *cursor, unsigned depth, const struct type **result)
{
    struct type *type = arena_array(cursor->reader->scratch, 1, sizeof(*type));
    if (!type)
        return -1;
    specifier_qualifiers(cursor, type);
    if ((specifier_opens_struct(cursor) ? parse_members(cursor, depth, type)
                                        : specifier_type(cursor, type)) < 0)
        return -1;
    specifier_qualifiers(cursor, type);
    *result = type;
    return 0;
}

/* A launch always passes every argument, so a pasted default says nothing. */
static int skip_default(struct cursor *cursor)
{
    if (!cursor_take(cursor, "="))
        return 0;
    const char *end = cursor->at;
    for (long open = 0; *end && (open > 0 || !chars_is_one_of(*end, ",)")); end++) {
        if (text_after(end, "<<"))
            end++;
        else if (*end != '>' || open > 0)
            open += chars_is_one_of(*end, "([{<") - chars_is_one_of(*end, ")]}>");
        if (open > 0 && !end[1])
            return cursor_error(cursor, "this default value leaves a bracket open; remove it");
    }
    if (end == cursor->at)
        return cursor_expected(cursor, "a default value");
    cursor->at = end;
    return 0;
}

static int parse_parameter(struct cursor *cursor, struct declarations *declarations)
{
    const struct type *base;
    struct declaration parameter;
    if (declarations->count == SIGNATURE_MAX_PARAMETERS)
        return cursor_error(cursor, "`args` is over the limit of %d parameters",
                            SIGNATURE_MAX_PARAMETERS);
    if (parse_base(cursor, 0, &base) < 0 || parse_declarator(cursor, base, &parameter) < 0 ||
        skip_default(cursor) < 0)
        return -1;
    if (parameter.count && !(parameter.type = keep_type(cursor, type_pointer(parameter.type))))
        return -1;
    if (parameter.count && !*parameter.count->text)
        parameter.count = NULL;
    if (parameter.type->is_void) {
        bool is_alone = !parameter.name && !declarations->count && *cursor->at != ',';
        return is_alone ? 0
                        : node_error(cursor->reader, parameter.place, "a parameter cannot be void");
    }
    declarations->items = arena_grow(cursor->reader->scratch, declarations->items,
                                     declarations->count, sizeof(parameter));
    if (!declarations->items)
        return -1;
    declarations->items[declarations->count++] = parameter;
    return 0;
}

/* Comments become spaces, so that columns stay right. */
static int blank_comments(struct cursor *cursor)
{
    struct node *copy =
        node_slice(cursor->reader, cursor->node, cursor->at, cursor->at + strlen(cursor->at));
    if (!copy)
        return -1;
    *cursor = (struct cursor){cursor->reader, copy, copy->text};
    for (char *c = strchr(copy->text, '/'); c; c = strchr(c + 1, '/')) {
        const char *end = c[1] == '*' ? strstr(c + 2, "*/") : NULL;
        if (c[1] == '/' && copy->style != STYLE_LITERAL)
            return node_error_at(cursor->reader, copy, c,
                                 "YAML joins these lines, so a // comment would hide the rest; "
                                 "remove it, or start the text with `args: |`");
        if (end || c[1] == '/')
            memset(c, ' ', end ? (size_t)(end + 2 - c) : strcspn(c, "\n"));
    }
    cursor_skip(cursor, 0);
    return 0;
}

static int parse_parameters(struct cursor *cursor, struct declarations *declarations)
{
    if (blank_comments(cursor) < 0)
        return -1;
    bool in_parentheses = cursor_take(cursor, "(");
    while (*cursor->at && *cursor->at != ')' && !cursor_take(cursor, "...")) {
        if (parse_parameter(cursor, declarations) < 0)
            return -1;
        if (!cursor_take(cursor, ","))
            break;
    }
    if (in_parentheses && !cursor_take(cursor, ")"))
        return cursor_expected(cursor, "',' or ')'");
    return *cursor->at ? cursor_expected(cursor, "','") : 0;
}

int declaration_parse(const struct reader *reader, const struct node *args,
                      struct declarations *declarations)
{
    struct list texts;
    *declarations = (struct declarations){0};
    if (list_of_texts(reader, args, LIST_ANGLES, &texts) < 0)
        return -1;
    for (size_t i = 0; i < texts.count; i++) {
        struct cursor cursor = {reader, texts.items[i], texts.items[i]->text};
        if (parse_parameters(&cursor, declarations) < 0)
            return -1;
    }
    return 0;
}

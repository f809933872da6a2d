#include "policy/parse/symbol.h"

#include "policy/base/chars.h"
#include "policy/base/name_table.h"
#include "policy/base/number.h"
#include "policy/base/text.h"

#include <inttypes.h>

int symbol_add(const struct reader *reader, struct symbols *symbols, const struct node *place,
               struct symbol symbol)
{
    if (!symbol.name)
        return -1;
    if (name_table_find(symbols->table, symbol.name, strlen(symbol.name)))
        return node_error(reader, place, "'%s' is declared twice", symbol.name);
    if (symbols->count == SYMBOL_MAX_COUNT)
        return node_error(reader, place, "the rule is over the limit of %d arguments and members",
                          SYMBOL_MAX_COUNT);
    struct symbol *added = arena_array(reader->scratch, 1, sizeof(*added));
    if (!added)
        return -1;
    *added = symbol;
    *(symbols->last ? &symbols->last->next : &symbols->first) = added;
    symbols->last = added;
    symbols->count++;
    return name_table_set(&symbols->table, reader->scratch, added->name, added);
}

/* Of `.member`, `::name`, `[3]` or `[*]`. */
static size_t step_length(const char *text)
{
    if (*text == '[') {
        size_t digits = text[1] == '*' ? 1 : strspn(text + 1, "0123456789");
        return digits && text[1 + digits] == ']' ? digits + 2 : 0;
    }
    size_t lead = *text == '.' ? 1 : text_after(text, "::") ? 2 : 0;
    size_t length = lead ? chars_identifier_length(text + lead) : 0;
    return length ? lead + length : 0;
}

size_t symbol_name_length(const char *text)
{
    size_t length = chars_identifier_length(text);
    for (size_t step = length; step; length += step)
        step = step_length(text + length);
    return length;
}

/* Which element a last step such as `.y` or `[3]` picks, or -1. */
static int64_t element_index(const struct type *type, const char *step, size_t length)
{
    static const char *const components[] = {".x", ".y", ".z", ".w", NULL};
    int64_t index = -1;
    if (type->is_vector)
        index = chars_index(step, length, components);
    else if (*step != '[' || length < 3 || number_signed(step + 1, length - 2, &index) != NUMBER_OK)
        return -1;
    return index < (int64_t)type->length ? index : -1;
}

/* An array of vectors needs two steps, and nothing needs more. */
static int find(const struct reader *reader, struct symbols *symbols, const struct node *place,
                const char *name, size_t length, unsigned steps, struct symbol **symbol)
{
    *symbol = name_table_find(symbols->table, name, length);
    if (*symbol || !steps || !length)
        return 0;
    size_t stem = length - 1;
    while (stem > 0 && name[stem] != '.' && name[stem] != '[')
        stem--;
    struct symbol *whole;
    if (find(reader, symbols, place, name, stem, steps - 1, &whole) < 0)
        return -1;
    int64_t index = whole ? element_index(whole->type, name + stem, length - stem) : -1;
    if (index < 0)
        return 0;
    struct symbol element = {.name = arena_copy(reader->kept, name, length),
                             .type = whole->type->element,
                             .parameter = whole->parameter,
                             .offset = whole->offset + (size_t)index * whole->type->element->size};
    if (symbol_add(reader, symbols, place, element) < 0)
        return -1;
    *symbol = symbols->last;
    return 0;
}

/* Reads an index for each of the array's dimensions, or else one flat index, and gives the flat one
 * with 0 for a star. -1 if they pick no element. */
static int64_t read_indices(const struct type *array, const char **at, const char *end,
                            struct symbol_row *row)
{
    size_t count = 0;
    for (const char *c = *at; c < end && *c == '[' && step_length(c); c += step_length(c))
        count++;
    bool is_flat = !array->rank || count < array->rank;
    size_t step = array->length;
    int64_t flat = 0;
    for (size_t i = 0; i < (is_flat ? 1 : array->rank); i++) {
        size_t extent = is_flat ? array->length : array->extents[i];
        size_t length = step_length(*at);
        bool is_star = (*at)[1] == '*';
        int64_t index = 0;
        if (!length || *at + length > end ||
            (!is_star && number_signed(*at + 1, length - 2, &index) != NUMBER_OK) ||
            index >= (int64_t)extent)
            return -1;
        step /= extent;
        flat += index * (int64_t)step;
        if (is_star)
            *row = (struct symbol_row){.step = step * array->element->size, .length = extent};
        *at += length;
    }
    return flat;
}

/* Symbols are named by flat indices, which are put in here, one array after another. */
int symbol_find_row(const struct reader *reader, struct symbols *symbols, const struct node *place,
                    const char *name, size_t length, struct symbol_row *row)
{
    *row = (struct symbol_row){0};
    const char *end = name + length;
    const char *flat = "";
    for (const char *at = name;;) {
        const char *bracket = memchr(at, '[', (size_t)(end - at));
        flat = arena_format(reader->scratch, "%s%.*s", flat, (int)((bracket ? bracket : end) - at),
                            at);
        struct symbol *symbol;
        if (!flat || find(reader, symbols, place, flat, strlen(flat), 2, &symbol) < 0)
            return -1;
        if (!bracket)
            row->first = symbol;
        if (!bracket || !symbol || !symbol->type->length || symbol->type->is_vector)
            return 0;
        at = bracket;
        int64_t index = read_indices(symbol->type, &at, end, row);
        if (index < 0)
            return 0;
        if (!(flat = arena_format(reader->scratch, "%s[%" PRId64 "]", flat, index)))
            return -1;
    }
}

int symbol_find(const struct reader *reader, struct symbols *symbols, const struct node *place,
                const char *name, size_t length, struct symbol **symbol)
{
    if (!memmem(name, length, "][", 2) || memchr(name, '*', length))
        return find(reader, symbols, place, name, length, 2, symbol);
    struct symbol_row row;
    int result = symbol_find_row(reader, symbols, place, name, length, &row);
    *symbol = row.first;
    return result;
}

bool symbol_is_integer(const struct symbol *symbol)
{
    return symbol->type->kind == FIELD_SIGNED || symbol->type->kind == FIELD_UNSIGNED;
}

bool symbol_is_pointer(const struct symbol *symbol)
{
    return symbol->type->kind == FIELD_POINTER;
}

struct instruction symbol_load(const struct symbol *symbol)
{
    size_t size = symbol->type->size;
    enum opcode narrowest = symbol->type->kind == FIELD_SIGNED ? OP_INT8 : OP_UINT8;
    return (struct instruction){.opcode = (uint8_t)(size == 8 ? OP_INT64 : narrowest + size / 2),
                                .index = (uint16_t)symbol->parameter,
                                .operand = (int64_t)symbol->offset};
}

int symbol_refuse_part(const struct reader *reader, const struct node *place, const char *name,
                       const struct symbol *whole)
{
    if (symbol_is_pointer(whole))
        return node_error_at(reader, place, name,
                             "'%s' is a pointer, and a policy cannot read the memory that it "
                             "points to",
                             whole->name);
    if (whole->type->kind != FIELD_OPAQUE)
        return node_error_at(reader, place, name, "'%s' is a number, and has no members",
                             whole->name);
    const char *member = text_after(name + strlen(whole->name), ".");
    size_t length = member ? chars_identifier_length(member) : 0;
    const char *dot = strrchr(whole->name, '.');
    return node_error_at(reader, place, name,
                         "'%s' has an unknown type; declare the struct's members in `args`, in "
                         "order from the first, as in `struct { float *data; int %.*s; } %s`",
                         whole->name, length ? (int)length : 1, length ? member : "n",
                         dot ? dot + 1 : whole->name);
}

/* What the longest declared start of a name such as `p.rows` or `p[2]` stands for, or null. */
static const struct symbol *find_whole(const struct symbols *symbols, const char *name,
                                       size_t length)
{
    const struct symbol *whole = NULL;
    for (size_t stem = length; !whole && stem-- > 0;)
        if (chars_is_one_of(name[stem], ".[-"))
            whole = name_table_find(symbols->table, name, stem);
    return whole;
}

int symbol_check_typed(const struct reader *reader, const struct symbols *symbols,
                       const struct node *place, const char *name, size_t length)
{
    for (const struct symbol *symbol = symbols->first; symbol; symbol = symbol->next) {
        const char *type = symbol->type->name;
        if (type && !chars_identifier_length(symbol->name) && chars_equals(name, length, type))
            return node_error_at(reader, place, name,
                                 "'%s' has no type in `args`; declare it as C does, such as "
                                 "`int %s` or `float *%s`",
                                 type, type, type);
    }
    const struct symbol *whole = find_whole(symbols, name, length);
    if (whole && whole->type->kind != FIELD_PLAIN && !whole->type->members)
        return symbol_refuse_part(reader, place, name, whole);
    return 0;
}

void symbol_offer(const struct symbols *symbols, bool (*test)(const struct symbol *),
                  struct suggestion *nearest)
{
    for (const struct symbol *symbol = symbols->first; symbol; symbol = symbol->next)
        if (chars_identifier_length(symbol->name) && test(symbol))
            suggestion_offer(nearest, symbol->name);
}

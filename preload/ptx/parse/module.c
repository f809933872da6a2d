#include "preload/ptx/parse/module.h"

#include "policy/base/chars.h"
#include "policy/base/text.h"

#include <string.h>

#define MOST_TEXT_BYTES ((size_t)256 << 20)
#define MOST_TABLE_BYTES ((size_t)64 << 10)
#define MOST_VARIABLE_BYTES ((uint64_t)1 << 40)
#define MOST_ALIGNMENT 4096

static void read_target(struct ptx_scanner *scanner, unsigned *target)
{
    do {
        if (scanner->length > 3 && memcmp(scanner->token, "sm_", 3) == 0) {
            *target = 0;
            for (size_t i = 3; i < scanner->length && chars_is_digit(scanner->token[i]); i++)
                *target = *target * 10 + (unsigned)(scanner->token[i] - '0');
        }
        ptx_scanner_next(scanner);
    } while (ptx_scanner_accept(scanner, ","));
}

/* Passes over one declaration, and finds its name: the first outside parentheses. */
static int skip_declaration(struct ptx_scanner *scanner, struct ptx_scanner *name, bool *has_body,
                            struct error *error)
{
    while (!*has_body && !ptx_scanner_accept(scanner, ";")) {
        bool is_skipped = scanner->length > 0;
        if (ptx_scanner_is(scanner, "(")) {
            is_skipped = ptx_scanner_skip_group(scanner, '(', ')');
        } else if (ptx_scanner_is(scanner, "{")) {
            is_skipped = *has_body = ptx_scanner_skip_group(scanner, '{', '}');
        } else if (ptx_scanner_accept(scanner, ".pragma")) {
            ptx_scanner_next(scanner);
            ptx_scanner_accept(scanner, ";");
            break;
        } else {
            if (!name->length && ptx_scanner_is_name(scanner))
                *name = *scanner;
            ptx_scanner_next(scanner);
        }
        if (!is_skipped)
            return error_set(error, "the PTX ends too early");
    }
    return 0;
}

static int index_declaration(struct ptx_scanner *scanner, struct name_table **table,
                             struct arena *arena, struct error *error)
{
    bool is_extern = ptx_scanner_accept(scanner, ".extern");
    bool is_weak = ptx_scanner_accept(scanner, ".weak") || ptx_scanner_accept(scanner, ".common");
    bool is_visible = is_weak || ptx_scanner_accept(scanner, ".visible");
    if (!scanner->length || *scanner->token != '.')
        return ptx_scanner_fail(scanner, "is unexpected", error);
    struct ptx_scanner start = *scanner, name = {0};
    bool has_body = false;
    if (skip_declaration(scanner, &name, &has_body, error) < 0)
        return -1;
    bool is_variable = ptx_space_find(start.token, start.length) != PTX_GENERIC;
    if (!name.length)
        return 0;
    const struct ptx_declaration *earlier = name_table_find(*table, name.token, name.length);
    if (earlier && earlier->is_defined)
        return 0;
    struct ptx_declaration *declaration = arena_array(arena, 1, sizeof(*declaration));
    const char *key = arena_copy(arena, name.token, name.length);
    if (!declaration || !key || name_table_set(table, arena, key, declaration) < 0)
        return error_no_memory(error);
    *declaration =
        (struct ptx_declaration){start, is_variable ? !is_extern : has_body, is_visible, is_weak};
    return 0;
}

static int index_text(const struct blob *text, struct name_table **table, unsigned *target,
                      struct arena *arena, struct error *error)
{
    if (text->size > MOST_TEXT_BYTES)
        return error_set(error, "the PTX is over %zu MiB", MOST_TEXT_BYTES >> 20);
    struct ptx_scanner scanner = ptx_scanner_start(text);
    if (!ptx_scanner_is(&scanner, ".version"))
        return error_set(error, "the text is not PTX: it does not start with .version");
    bool has_wide_addresses = false;
    while (scanner.length) {
        if (ptx_scanner_accept(&scanner, ".version")) {
            ptx_scanner_next(&scanner);
        } else if (ptx_scanner_accept(&scanner, ".target")) {
            read_target(&scanner, target);
        } else if (ptx_scanner_accept(&scanner, ".address_size")) {
            has_wide_addresses = ptx_scanner_is(&scanner, "64");
            ptx_scanner_next(&scanner);
        } else if (ptx_scanner_is(&scanner, ".file")) {
            ptx_scanner_skip_line(&scanner);
        } else if (!ptx_scanner_accept(&scanner, ";") &&
                   index_declaration(&scanner, table, arena, error) < 0) {
            return -1;
        }
    }
    return has_wide_addresses ? 0 : error_set(error, "the PTX does not have 64-bit addresses");
}

int ptx_module_index(struct ptx_module *module, struct arena *arena, struct error *error)
{
    module->declarations = arena_array(arena, module->text_count, sizeof(*module->declarations));
    if (!module->declarations)
        return error_no_memory(error);
    /* Backward, so that the first text's target is the one that stays. */
    for (size_t i = module->text_count; i-- > 0;)
        if (index_text(&module->texts[i], &module->declarations[i], &module->target, arena, error))
            return -1;
    return 0;
}

const struct ptx_declaration *ptx_module_find(const struct ptx_module *module,
                                              const struct blob *text, const char *name,
                                              size_t length)
{
    const struct ptx_declaration *own =
        name_table_find(module->declarations[text - module->texts], name, length);
    if (!own || (own->is_defined && !own->is_weak))
        return own;
    const struct ptx_declaration *chosen = NULL;
    for (size_t i = 0; i < module->text_count; i++) {
        const struct ptx_declaration *other =
            name_table_find(module->declarations[i], name, length);
        if (other && other->is_defined && other->is_visible && (!chosen || !other->is_weak))
            chosen = other;
    }
    return chosen ? chosen : own;
}

bool ptx_module_has_namesake(const struct ptx_module *module, const struct ptx_declaration *own,
                             const char *name, size_t length)
{
    for (size_t i = 0; i < module->text_count; i++) {
        const struct ptx_declaration *other =
            name_table_find(module->declarations[i], name, length);
        if (other && other != own && other->is_defined && !(other->is_visible && own->is_visible))
            return true;
    }
    return false;
}

/* No name in C++ has these forms, so the application can neither look such data up nor change it.
 */
static bool is_compiler_table(const char *name)
{
    return strstr(name, "$str") || strstr(name, "__const_$") || strstr(name, "__cudart_") ||
           text_after(name, "__unnamed_") || text_after(name, "switch_$_table");
}

static int read_element(struct ptx_scanner *scanner, struct ptx_type type, uint64_t *value,
                        struct error *error)
{
    if (type.kind != PTX_FLOAT)
        return ptx_scanner_integer(scanner, value, error);
    if (ptx_scanner_float(scanner, value) != type.bits)
        return ptx_scanner_fail(scanner, "is not a float of the table's type", error);
    return 0;
}

static int read_table(struct ptx_scanner *scanner, struct ptx_type type, struct arena *arena,
                      struct ptx_symbol *symbol, struct error *error)
{
    if (!symbol->size || symbol->size > MOST_TABLE_BYTES)
        return error_set(error, "the table %s is empty or too large to copy", symbol->name);
    unsigned char *bytes = arena_array(arena, symbol->size, 1);
    if (!bytes)
        return error_no_memory(error);
    symbol->bytes = bytes;
    symbol->kind = PTX_TABLE;
    if (!ptx_scanner_accept(scanner, "="))
        return 0;
    bool is_list = ptx_scanner_accept(scanner, "{");
    size_t offset = 0;
    do {
        uint64_t value;
        if (offset >= symbol->size)
            return ptx_scanner_fail(scanner, "is past the table's end", error);
        if (read_element(scanner, type, &value, error) < 0)
            return -1;
        for (unsigned bit = 0; bit < type.bits; bit += 8)
            bytes[offset++] = (unsigned char)(value >> bit);
    } while (is_list && ptx_scanner_accept(scanner, ","));
    return is_list ? ptx_scanner_expect(scanner, "}", error) : 0;
}

/* After `.ptr`, a space and an alignment describe what the parameter points to. */
static int read_attributes(struct ptx_scanner *scanner, struct ptx_type *type, uint64_t *alignment,
                           struct error *error)
{
    bool is_pointer = false;
    while (!ptx_scanner_is_name(scanner)) {
        uint64_t ignored;
        struct ptx_type found = ptx_type_find(scanner->token, scanner->length);
        if (found.bits >= 8 || (is_pointer && ptx_scanner_is(scanner, ".global"))) {
            *type = found.bits ? found : *type;
            ptx_scanner_next(scanner);
        } else if (ptx_scanner_accept(scanner, ".align")) {
            if (ptx_scanner_integer(scanner, is_pointer ? &ignored : alignment, error) < 0)
                return -1;
        } else if (ptx_scanner_accept(scanner, ".ptr")) {
            is_pointer = true;
        } else if (!ptx_scanner_accept(scanner, ".attribute") || !ptx_scanner_is(scanner, "(") ||
                   !ptx_scanner_skip_group(scanner, '(', ')')) {
            return ptx_scanner_fail(scanner, "is not supported in a declaration", error);
        }
    }
    return type->bits ? 0 : ptx_scanner_fail(scanner, "has no type", error);
}

static int read_size(struct ptx_scanner *scanner, uint64_t *size, struct error *error)
{
    while (ptx_scanner_accept(scanner, "[")) {
        uint64_t count = 0;
        if (!ptx_scanner_is(scanner, "]") && ptx_scanner_integer(scanner, &count, error) < 0)
            return -1;
        if (__builtin_mul_overflow(*size, count, size) || *size > MOST_VARIABLE_BYTES)
            return ptx_scanner_fail(scanner, "ends an array that is too large", error);
        if (ptx_scanner_expect(scanner, "]", error) < 0)
            return -1;
    }
    return 0;
}

int ptx_module_read_variable(struct ptx_scanner *scanner, struct arena *arena,
                             struct ptx_symbol *symbol, struct error *error)
{
    static const enum ptx_symbol_kind kinds[] = {
        [PTX_GLOBAL] = PTX_GLOBAL_VARIABLE, [PTX_SHARED] = PTX_SHARED_ARRAY,
        [PTX_LOCAL] = PTX_LOCAL_ARRAY,      [PTX_CONST] = PTX_CONST_VARIABLE,
        [PTX_PARAM] = PTX_CALL_PARAMETER,
    };
    enum ptx_space space = ptx_space_find(scanner->token, scanner->length);
    if (space == PTX_GENERIC)
        return ptx_scanner_fail(scanner, "does not start a variable that is supported", error);
    ptx_scanner_next(scanner);
    struct ptx_type type = {0};
    uint64_t alignment = 0;
    if (read_attributes(scanner, &type, &alignment, error) < 0)
        return -1;
    if (alignment > MOST_ALIGNMENT || (alignment & (alignment - 1)))
        return ptx_scanner_fail(scanner, "has an alignment that is not supported", error);
    const char *name = arena_copy(arena, scanner->token, scanner->length);
    if (!name)
        return error_no_memory(error);
    ptx_scanner_next(scanner);
    uint64_t size = type.bits / 8;
    if (alignment < size)
        alignment = size;
    if (read_size(scanner, &size, error) < 0)
        return -1;
    *symbol = (struct ptx_symbol){
        .kind = space == PTX_SHARED && !size ? PTX_DYNAMIC_SHARED : kinds[space],
        .name = name,
        .size = size,
        .alignment = (unsigned)alignment,
    };
    if (space == PTX_GLOBAL && is_compiler_table(name))
        return read_table(scanner, type, arena, symbol, error);
    return 0;
}

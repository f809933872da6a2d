#include "preload/ptx/parse/scanner.h"

#include "policy/base/chars.h"
#include "policy/base/number.h"

#include <string.h>

#define MOST_QUOTED 60

static const char *end_of(const struct ptx_scanner *scanner)
{
    return scanner->text->data + scanner->text->size;
}

static bool starts_word(char c)
{
    return chars_is_word(c) || c == '$' || c == '%' || c == '.';
}

static const char *after(const char *at, const char *end, const char *mark)
{
    const char *found = memmem(at, (size_t)(end - at), mark, strlen(mark));
    return found ? found + strlen(mark) : end;
}

static const char *skip_blanks(const char *at, const char *end)
{
    while (at < end) {
        if ((unsigned char)*at <= ' ')
            at++;
        else if (*at == '/' && at + 1 < end && (at[1] == '/' || at[1] == '*'))
            at = after(at + 2, end, at[1] == '/' ? "\n" : "*/");
        else
            break;
    }
    return at;
}

/* A directive ends at the next dot, while a mnemonic or a special register goes on. */
static const char *token_end(const char *start, const char *end)
{
    const char *at = start + 1;
    if (*start == '"')
        return after(at, end, "\"");
    if (!starts_word(*start))
        return at;
    while (at < end) {
        if (*at == ':' && at + 1 < end && at[1] == ':')
            at += 2;
        else if (chars_is_word(*at) || *at == '$' || (*at == '.' && *start != '.'))
            at++;
        else
            break;
    }
    return at;
}

static void move_to(struct ptx_scanner *scanner, const char *at)
{
    const char *end = end_of(scanner);
    scanner->token = skip_blanks(at, end);
    scanner->length =
        scanner->token < end ? (size_t)(token_end(scanner->token, end) - scanner->token) : 0;
}

struct ptx_scanner ptx_scanner_start(const struct blob *text)
{
    struct ptx_scanner scanner = {.text = text};
    move_to(&scanner, text->data);
    return scanner;
}

void ptx_scanner_next(struct ptx_scanner *scanner)
{
    move_to(scanner, scanner->token + scanner->length);
}

void ptx_scanner_skip_line(struct ptx_scanner *scanner)
{
    move_to(scanner, after(scanner->token, end_of(scanner), "\n"));
}

/* This passes over most of a large module, so it looks at characters and not at tokens. */
bool ptx_scanner_skip_group(struct ptx_scanner *scanner, char opening, char closing)
{
    const char *end = end_of(scanner);
    size_t depth = 0;
    for (const char *at = scanner->token; at < end;) {
        const char *next = *at == '/' ? skip_blanks(at, end) : at;
        if (*at == '"')
            next = token_end(at, end);
        depth += *at == opening;
        if (*at == closing && --depth == 0) {
            move_to(scanner, at + 1);
            return true;
        }
        at = next > at ? next : at + 1;
    }
    return false;
}

bool ptx_scanner_is(const struct ptx_scanner *scanner, const char *token)
{
    return chars_equals(scanner->token, scanner->length, token);
}

bool ptx_scanner_is_name(const struct ptx_scanner *scanner)
{
    return scanner->length && starts_word(*scanner->token) && *scanner->token != '.' &&
           !chars_is_digit(*scanner->token);
}

bool ptx_scanner_accept(struct ptx_scanner *scanner, const char *token)
{
    if (!ptx_scanner_is(scanner, token))
        return false;
    ptx_scanner_next(scanner);
    return true;
}

int ptx_scanner_expect(struct ptx_scanner *scanner, const char *token, struct error *error)
{
    return ptx_scanner_accept(scanner, token) ? 0
                                              : ptx_scanner_fail(scanner, "is unexpected", error);
}

static bool read_digits(const char *text, size_t length, unsigned base, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < length; i++) {
        char c = chars_lower(text[i]);
        unsigned digit = chars_is_digit(c) ? (unsigned)(c - '0') : (unsigned)(c - 'a') + 10;
        if (!(chars_is_digit(c) || c >= 'a') || digit >= base ||
            __builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return length > 0;
}

static bool read_integer(const char *text, size_t length, uint64_t *value)
{
    if (length && text[length - 1] == 'U')
        length--;
    if (length < 2 || text[0] != '0')
        return read_digits(text, length, 10, value);
    if (chars_is_one_of(text[1], "xXbB"))
        return read_digits(text + 2, length - 2, chars_lower(text[1]) == 'x' ? 16 : 2, value);
    return read_digits(text, length, 8, value);
}

int ptx_scanner_integer(struct ptx_scanner *scanner, uint64_t *value, struct error *error)
{
    bool is_negative = false;
    for (; ptx_scanner_is(scanner, "-") || ptx_scanner_is(scanner, "+"); ptx_scanner_next(scanner))
        is_negative ^= *scanner->token == '-';
    if (!read_integer(scanner->token, scanner->length, value))
        return ptx_scanner_fail(scanner, "is not a number", error);
    if (is_negative)
        *value = -*value;
    ptx_scanner_next(scanner);
    return 0;
}

static unsigned read_float(const char *text, size_t length, uint64_t *bits)
{
    if (length < 2 || !chars_is_digit(text[0]))
        return 0;
    unsigned size = chars_lower(text[1]) == 'f' ? 32 : chars_lower(text[1]) == 'd' ? 64 : 0;
    if (size && text[0] == '0')
        return length == 2 + size / 4 && read_digits(text + 2, length - 2, 16, bits) ? size : 0;
    char decimal[64] = {0};
    double value;
    if (length >= sizeof(decimal) || !memchr(text, '.', length) ||
        number_real(memcpy(decimal, text, length), &value) != NUMBER_OK)
        return 0;
    memcpy(bits, &value, sizeof(value));
    return 64;
}

unsigned ptx_scanner_float(struct ptx_scanner *scanner, uint64_t *bits)
{
    struct ptx_scanner ahead = *scanner;
    bool is_negative = ptx_scanner_accept(&ahead, "-");
    unsigned size = read_float(ahead.token, ahead.length, bits);
    if (!size)
        return 0;
    *bits ^= (uint64_t)is_negative << (size - 1);
    *scanner = ahead;
    ptx_scanner_next(scanner);
    return size;
}

void ptx_scanner_complain(const struct ptx_scanner *scanner, const char *problem,
                          struct error *error)
{
    size_t line = 1;
    for (const char *at = scanner->text->data; at < scanner->token; at++)
        line += *at == '\n';
    char quoted[MOST_QUOTED + 1] = {0};
    for (size_t i = 0; i < scanner->length && i < MOST_QUOTED; i++) {
        char c = scanner->token[i];
        quoted[i] = (char)(c >= ' ' && c <= '~' ? c : '?');
    }
    if (scanner->length)
        error_format(error, "line %zu of the PTX: '%s' %s", line, quoted, problem);
    else
        error_format(error, "the PTX ends too early");
}

#include "policy/parse/power.h"

#include "policy/base/chars.h"
#include "policy/base/number.h"
#include "policy/base/text.h"
#include "policy/parse/symbol.h"

#define LARGEST_EXPONENT 63

/* The number that starts the text, or -1 for a name or another radix, which suggests bits. */
static int64_t decimal_at(const char *text)
{
    int64_t value;
    bool is_decimal = text && chars_is_one_of(*text, "123456789") &&
                      number_signed(text, strspn(text, "0123456789_'"), &value) == NUMBER_OK;
    return is_decimal ? value : -1;
}

static const char *skip_openings(const char *text)
{
    while (*text == '(' || chars_is_space(*text))
        text++;
    return text;
}

static bool starts_comparison(const char *text)
{
    text = chars_skip_spaces(text);
    return chars_is_one_of(*text, "<>=!") && !text_after(text, "<<") && !text_after(text, ">>");
}

static bool is_meant_as_power(const char *sign, struct left_operand left)
{
    const char *right = skip_openings(sign + 1);
    int64_t base = decimal_at(left.text);
    int64_t exponent = decimal_at(right);
    size_t name_length = symbol_name_length(right);
    if (left.is_compared && name_length && starts_comparison(right + name_length))
        return false;
    if (base == 2 || base == 10)
        return exponent > 0 || name_length;
    if (exponent < 2 || exponent > LARGEST_EXPONENT)
        return false;
    /* A comparison binds more tightly than ^, so with one beside it the result is always true. */
    if (left.is_compared || starts_comparison(right + chars_word_length(right)))
        return true;
    bool is_unspaced = !chars_is_space(sign[-1]) && !chars_is_space(sign[1]);
    if (base > 2)
        return is_unspaced || !(base & (base - 1)) || base % 10 == 0;
    return is_unspaced && exponent <= 3;
}

int power_check(const struct cursor *cursor, struct left_operand left)
{
    bool is_caret = *cursor->at == '^';
    if (is_caret ? !is_meant_as_power(cursor->at, left) : !text_after(cursor->at, "**"))
        return 0;
    const char *lead = is_caret ? "^ is an exclusive or, not a power" : "there is no operator **";
    const char *end = is_caret ? ". For an exclusive or, write the numbers in hexadecimal" : "";
    const char *right = chars_skip_spaces(cursor->at + (is_caret ? 1 : 2));
    size_t length = chars_is_digit(*right) ? chars_word_length(right) : symbol_name_length(right);
    if (decimal_at(left.text) == 2 && length)
        return cursor_error(cursor, "%s; write (1 << %.*s)%s", lead, (int)length, right, end);
    return cursor_error(cursor, "%s; write a product, or (1 << k) for 2 to the power of k%s", lead,
                        end);
}

#include "policy/base/number.h"

#include "policy/base/base.h"
#include "policy/base/chars.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_REAL_LENGTH 128
#define LARGEST_EXACT_REAL 0x1p53

static unsigned digit_value(char c)
{
    if (chars_is_digit(c))
        return (unsigned)(c - '0');
    c = chars_lower(c);
    return c >= 'a' && c <= 'f' ? (unsigned)(c - 'a' + 10) : 16;
}

static unsigned base_of(const char *text, const char *end)
{
    if (end - text < 3 || text[0] != '0')
        return 10;
    char letter = chars_lower(text[1]);
    return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
}

static enum number_status read_digits(const char *text, const char *end, unsigned base,
                                      uint64_t *value)
{
    bool overflow = false;
    bool after_digit = false;
    for (*value = 0; text < end; text++) {
        bool is_digit = digit_value(*text) < base;
        if (!is_digit && !(after_digit && chars_is_one_of(*text, "_'")))
            return NUMBER_MALFORMED;
        if (is_digit)
            overflow |= __builtin_mul_overflow(*value, base, value) ||
                        __builtin_add_overflow(*value, digit_value(*text), value);
        after_digit = is_digit;
    }
    return !after_digit ? NUMBER_MALFORMED : overflow ? NUMBER_OUT_OF_RANGE : NUMBER_OK;
}

enum number_status number_integer(const char *text, size_t length, struct integer *value)
{
    const char *end = text + length;
    value->negative = length && *text == '-';
    text += length && chars_is_one_of(*text, "+-");
    unsigned base = base_of(text, end);
    enum number_status status =
        read_digits(base == 10 ? text : text + 2, end, base, &value->magnitude);
    if (status == NUMBER_OK && base == 10 && *text == '0' && end - text > 1)
        return NUMBER_LEADING_ZERO;
    value->negative &= value->magnitude != 0;
    return status;
}

enum number_status number_signed(const char *text, size_t length, int64_t *value)
{
    struct integer integer;
    enum number_status status = number_integer(text, length, &integer);
    if (status != NUMBER_OK)
        return status;
    if (integer.magnitude > (uint64_t)INT64_MAX + integer.negative)
        return NUMBER_OUT_OF_RANGE;
    *value = (int64_t)(integer.negative ? -integer.magnitude : integer.magnitude);
    return NUMBER_OK;
}

/* Leaves out separators and the suffix. Refuses the words that strtod knows, such as "nan". */
static bool copy_real(const char *text, char *copy)
{
    size_t length = 0;
    for (; *text; text++) {
        bool is_separator = length && chars_is_one_of(*text, "_'") && chars_is_digit(text[1]);
        if (is_separator || (chars_lower(*text) == 'f' && !text[1]))
            continue;
        if (length == MAX_REAL_LENGTH || !chars_is_one_of(*text, "0123456789+-.eE"))
            return false;
        copy[length++] = *text;
    }
    copy[length] = '\0';
    return length > 0;
}

enum number_status number_real(const char *text, double *value)
{
    struct integer integer;
    enum number_status status = number_integer(text, strlen(text), &integer);
    if (status == NUMBER_OK)
        *value = (integer.negative ? -1.0 : 1.0) * (double)integer.magnitude;
    if (status == NUMBER_OK || status == NUMBER_LEADING_ZERO)
        return status;

    char copy[MAX_REAL_LENGTH + 1];
    if (!copy_real(text, copy))
        return NUMBER_MALFORMED;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return NUMBER_NO_MEMORY;
    char *end;
    *value = strtod_l(copy, &end, plain);
    freelocale(plain);
    return *end ? NUMBER_MALFORMED : isfinite(*value) ? NUMBER_OK : NUMBER_OUT_OF_RANGE;
}

/* The digits are written and read back in the application's locale, whose point is then replaced.
 */
struct spelled_real number_spell_real(double value, bool is_single)
{
    struct spelled_real spelled;
    char *text = spelled.text;
    for (int digits = FLT_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof spelled.text, "%.*g", digits, value);
        if ((is_single ? strtof(text, NULL) : strtod(text, NULL)) == value)
            break;
    }
    char *point = text + strspn(text, "-0123456789");
    if (isfinite(value) && *point && *point != 'e') {
        const char *fraction = point + strcspn(point, "0123456789");
        *point = '.';
        memmove(point + 1, fraction, strlen(fraction) + 1);
    }
    return spelled;
}

enum number_status number_whole(const char *text, struct integer *value)
{
    enum number_status status = number_integer(text, strlen(text), value);
    if (status != NUMBER_MALFORMED)
        return status;
    /* In much of the world 10.000 is ten thousand. */
    const char *point = strchr(text, '.');
    if (point && strcmp(point, ".000") == 0)
        return NUMBER_MALFORMED;
    double real;
    status = number_real(text, &real);
    if (status != NUMBER_OK)
        return status;
    if (fabs(real) > LARGEST_EXACT_REAL)
        return NUMBER_OUT_OF_RANGE;
    *value = (struct integer){(uint64_t)fabs(real), real < 0};
    return (double)value->magnitude == fabs(real) ? NUMBER_OK : NUMBER_MALFORMED;
}

bool number_truth(const char *text, bool *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (chars_equals_any_case(text, words[i])) {
            *value = i % 2;
            return true;
        }
    }
    return false;
}

const char *number_problem(enum number_status status)
{
    if (status == NUMBER_LEADING_ZERO)
        return "starts with 0, which some read as octal; drop the zero or write 0o in front, and "
               "separate thousands with _";
    return status == NUMBER_NO_MEMORY ? "cannot be read: out of memory" : "is out of range";
}

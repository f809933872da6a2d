#include "policy/name_parts.h"

#include "policy/base/chars.h"
#include "policy/base/text.h"

#include <string.h>

/* Where the last pair of parentheses opens, or the end for a name without parameters. */
static size_t find_parameters(const char *name)
{
    const char *close = strrchr(name, ')');
    size_t open = 0;
    for (size_t i = close ? (size_t)(close - name) + 1 : 0; i-- > 0;) {
        open += name[i] == ')';
        if (name[i] == '(' && --open == 0)
            return i > 0 && !text_after(close, ")::") ? i : strlen(name);
    }
    return strlen(name);
}

/* Of the sign after the word "operator", with the space that parts it from template arguments. */
static size_t operator_length(const char *text)
{
    static const char *const signs[] = {"<=>", "<<=", ">>=", "->*", "()", "[]", "<<",
                                        ">>",  "<=",  ">=",  "->",  "<",  ">",  " "};
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        size_t length = strlen(signs[i]);
        if (text_after(text, signs[i]))
            return length + (text_after(text + length, " <") != NULL);
    }
    return 0;
}

/* Of the next token. `angles` is how it changes the depth of template arguments. */
static size_t token_length(const char *text, long *angles)
{
    *angles = (*text == '<') - (*text == '>');
    if (chars_is_word(*text)) {
        size_t length = chars_word_length(text);
        return length +
               (chars_equals(text, length, "operator") ? operator_length(text + length) : 0);
    }
    if (!chars_is_one_of(*text, "([{"))
        return text_after(text, "::") ? 2 : 1;
    size_t length = 0;
    long open = 0;
    do {
        open += chars_is_one_of(text[length], "([{") - chars_is_one_of(text[length], ")]}");
    } while (text[++length] && open > 0);
    /* The demangler writes a comparison or a shift as (a)<(b). */
    size_t sign = strspn(text + length, "<>=");
    bool is_operator =
        *text == '(' && text[length + sign] == '(' && (text[length] == '<' || sign == 2);
    return length + (is_operator ? sign : 0);
}

struct name_parts name_split(const char *name)
{
    size_t end = find_parameters(name);
    struct name_parts parts = {.plain_end = end, .parameters = end};
    long depth = 0;
    for (size_t i = 0, next; i < end; i = next) {
        long angles;
        next = i + token_length(name + i, &angles);
        if (depth == 0 && next < end && chars_is_one_of(name[i], " :")) {
            bool is_qualifier = text_after(name + next, "const::");
            parts.qualified = name[i] == ' ' && !is_qualifier ? next : parts.qualified;
            parts.plain = next;
            parts.plain_end = end;
        } else if (depth == 0 && parts.plain_end == end && chars_is_one_of(name[i], "<[")) {
            parts.plain_end = i;
        }
        depth += angles;
    }
    while (parts.plain_end > parts.plain && name[parts.plain_end - 1] == ' ')
        parts.plain_end--;
    return parts;
}

bool name_has_parameter(const char *name, size_t index, const char *type)
{
    const char *at = name + find_parameters(name);
    if (*at++ != '(')
        return false;
    for (long depth = 0, angles; *at && index; depth += angles) {
        index -= depth == 0 && *at == ',';
        at += token_length(at, &angles);
    }
    const char *rest = text_after(chars_skip_spaces(at), type);
    return rest && chars_is_one_of(*rest, ",)");
}

/* Of a cast such as (unsigned int) that comes before a number, else 0. */
static size_t cast_length(const char *text)
{
    if (*text != '(')
        return 0;
    size_t length = 1 + strcspn(text + 1, "()");
    bool is_cast = text[length] == ')' && chars_is_one_of(text[length + 1], "-0123456789");
    return is_cast ? length + 1 : 0;
}

/* How much of the word to keep. In a pattern such as *4u*, the u may be part of a name. */
static size_t without_suffix(const char *word, size_t length, char before)
{
    if (!chars_is_digit(*word))
        return length;
    size_t digits = strspn(word, "0123456789");
    bool has_suffix = digits + strspn(word + digits, "uUlL") == length;
    bool is_argument = chars_is_one_of(before, "<,(-") ||
                       chars_is_one_of(*chars_skip_spaces(word + length), ">,)");
    return has_suffix && is_argument ? digits : length;
}

void name_normalize(char *text)
{
    char *out = text;
    char before = '\0';
    for (const char *in = chars_skip_spaces(text); *in; in = chars_skip_spaces(in)) {
        const char *kept = in;
        size_t length = chars_is_word(*in) ? chars_word_length(in) : 1;
        size_t kept_length = without_suffix(in, length, before);
        if (*in == '(' && (text_after(in, "(bool)0") || text_after(in, "(bool)1"))) {
            length = strlen("(bool)0");
            kept = in[length - 1] == '1' ? "true" : "false";
            kept_length = strlen(kept);
        } else if (cast_length(in)) {
            in += cast_length(in);
            continue;
        }
        memmove(out, kept, kept_length);
        out += kept_length;
        before = out[-1];
        in += length;
    }
    *out = '\0';
}

void name_drop_unspelt(char *text)
{
    static const char anonymous[] = "(anonymous namespace)::";
    if (!strstr(text, anonymous) && !strstr(text, "[abi:"))
        return;
    char *out = text;
    for (const char *in = text; *in;) {
        const char *tag_end = text_after(in, "[abi:") ? strchr(in, ']') : NULL;
        if (tag_end)
            in = tag_end + 1;
        else if (text_after(in, anonymous))
            in += strlen(anonymous);
        else
            *out++ = *in++;
    }
    *out = '\0';
}

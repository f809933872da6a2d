#include "policy/base/chars.h"

#include "policy/base/text.h"

#include <string.h>

bool chars_is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

bool chars_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

bool chars_is_word(char c)
{
    return chars_is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool chars_is_one_of(char c, const char *set)
{
    return c != '\0' && strchr(set, c);
}

char chars_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

const char *chars_skip_spaces(const char *text)
{
    while (chars_is_space(*text))
        text++;
    return text;
}

size_t chars_word_length(const char *text)
{
    size_t length = 0;
    while (chars_is_word(text[length]))
        length++;
    return length;
}

size_t chars_identifier_length(const char *text)
{
    return chars_is_digit(*text) ? 0 : chars_word_length(text);
}

bool chars_is_identifier(const char *text)
{
    return *text && !text[chars_identifier_length(text)];
}

bool chars_equals(const char *text, size_t length, const char *word)
{
    return (!length || *text == *word) && strncmp(text, word, length) == 0 && word[length] == '\0';
}

bool chars_equals_any_case(const char *text, const char *word)
{
    for (; *text && chars_lower(*text) == chars_lower(*word); text++)
        word++;
    return !*text && !*word;
}

int chars_index(const char *text, size_t length, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (chars_equals(text, length, words[i]))
            return i;
    return -1;
}

unsigned chars_code_point(const char *text, size_t length)
{
    static const unsigned char first_bits[] = {0, 0x7f, 0x1f, 0x0f};
    unsigned point = (unsigned char)text[0] & first_bits[length];
    for (size_t i = 1; i < length; i++)
        point = point << 6 | ((unsigned char)text[i] & 0x3f);
    return point;
}

size_t chars_utf8_length(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return 0;
    /* The second byte rules out long forms, surrogates and what lies beyond Unicode. */
    unsigned least = bytes[0] == 0xe0 ? 0xa0 : bytes[0] == 0xf0 ? 0x90 : 0x80;
    unsigned most = bytes[0] == 0xed ? 0x9f : bytes[0] == 0xf4 ? 0x8f : 0xbf;
    if (bytes[1] < least || bytes[1] > most)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    for (size_t i = 2; i < length; i++)
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

size_t chars_control_length(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    if ((bytes[0] > 0 && bytes[0] < ' ') || bytes[0] == 0x7f)
        return 1;
    if (bytes[0] == 0xc2 && bytes[1] >= 0x80 && bytes[1] < 0xa0)
        return 2;
    /* The separators of lines and paragraphs, and what changes the direction of writing. */
    unsigned point = chars_utf8_length(text) == 3 ? chars_code_point(text, 3) : 0;
    return (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069) ? 3 : 0;
}

bool chars_has_control(const char *text)
{
    while (*text && !chars_control_length(text))
        text++;
    return *text != '\0';
}

size_t chars_lookalike_length(const char *text)
{
    if (text_after(text, "\u00a0"))
        return 2;
    const unsigned char *bytes = (const unsigned char *)text;
    if ((bytes[0] & 0xf0) != 0xe0 || !bytes[1] || !bytes[2])
        return 0;
    unsigned point = chars_code_point(text, 3);
    bool is_punctuation = (point >= 0x2000 && point < 0x2040) || point == 0x2212;
    bool is_full_width = (point > 0xff00 && point < 0xff5f) || point == 0x3000;
    return is_punctuation || is_full_width || point == 0xfeff ? 3 : 0;
}

bool chars_find_mention(const char *text, bool bare, struct mention *mention)
{
    while (bare ? *text : (text = strchr(text, '$')) != NULL) {
        bool braces = text_after(text, "${");
        const char *name = text + (*text == '$') + braces;
        size_t length = chars_identifier_length(name);
        if (length && (bare || *text == '$') && (!braces || name[length] == '}')) {
            *mention = (struct mention){text, name + length + braces, name, length};
            return true;
        }
        text += chars_is_word(*text) ? chars_word_length(text) : 1;
    }
    return false;
}

void chars_print(FILE *stream, const char *text, size_t length, const char *new_line)
{
    for (size_t done = 0; text && done < length;) {
        const char *at = text + done;
        size_t size = chars_utf8_length(at);
        size = size <= length - done ? size : 0;
        if (*at == '\n')
            fputs(new_line, stream);
        else if (!size)
            fputc('?', stream);
        else if (!*at || chars_control_length(at))
            fputc(' ', stream);
        else
            fwrite(at, 1, size, stream);
        done += size ? size : 1;
    }
}

void chars_clean(char *text)
{
    while (*text) {
        memset(text, ' ', chars_control_length(text));
        if (!chars_utf8_length(text))
            *text = '?';
        text += chars_utf8_length(text);
    }
}

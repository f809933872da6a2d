/* Characters and words, with no regard to the application's locale. */
#ifndef KTUNE_POLICY_BASE_CHARS_H
#define KTUNE_POLICY_BASE_CHARS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

bool chars_is_space(char c);
bool chars_is_digit(char c);
bool chars_is_word(char c); /* A letter, a digit or an underscore. */
bool chars_is_one_of(char c, const char *set);
char chars_lower(char c);

const char *chars_skip_spaces(const char *text);
size_t chars_word_length(const char *text);
size_t chars_identifier_length(const char *text); /* 0 where none starts. */
bool chars_is_identifier(const char *text);
bool chars_equals(const char *text, size_t length, const char *word);
bool chars_equals_any_case(const char *text, const char *word);

/* The index of the text in a list that ends with null, or -1. */
int chars_index(const char *text, size_t length, const char *const *words);

/* Of a UTF-8 character of one to three bytes. */
unsigned chars_code_point(const char *text, size_t length);

#define CHARS_MAX_BYTES 4

/* The bytes of the character that starts the text, or 0 if they are not valid UTF-8. */
size_t chars_utf8_length(const char *text);

/* The bytes of the character that starts the text if it could break or reorder a line of a log, or
 * steer a terminal, else 0. */
size_t chars_control_length(const char *text);
bool chars_has_control(const char *text);

/* The same for what word processors and input methods put in place of ASCII. */
size_t chars_lookalike_length(const char *text);

/* Prints that many bytes of a string, with a space for each control character, `new_line` for a
 * line break, and ? for each byte that is not valid UTF-8. */
void chars_print(FILE *stream, const char *text, size_t length, const char *new_line);

/* The same in place, with a space for each byte of a control character or a line break. */
void chars_clean(char *text);

/* A $NAME or ${NAME}. */
struct mention {
    const char *start;
    const char *end;
    const char *name;
    size_t length;
};

/* Finds the first one. With `bare`, every identifier counts as well. */
bool chars_find_mention(const char *text, bool bare, struct mention *mention);

#endif

/* The start of a C declaration: qualifiers and the name of a type. */
#ifndef KTUNE_POLICY_PARSE_SPECIFIER_H
#define KTUNE_POLICY_PARSE_SPECIFIER_H

#include "policy/parse/cursor.h"
#include "policy/parse/type.h"

/* Skips const, volatile, __restrict__ and their like, and notes the first two in the type. */
void specifier_qualifiers(struct cursor *cursor, struct type *type);

/* Skips `struct {` or `struct Tag {` if it comes next. */
bool specifier_opens_struct(struct cursor *cursor);

/* A type's name, such as `unsigned long` or `ns::pair<int, 4>`. Keeps the type's qualifiers. */
int specifier_type(struct cursor *cursor, struct type *type);

/* Whether the word can only be part of a type. */
bool specifier_is_keyword(const char *word, size_t length);

#endif

/* The names that a rule's `args` declares, while the rule is being read. */
#ifndef KTUNE_POLICY_PARSE_SYMBOL_H
#define KTUNE_POLICY_PARSE_SYMBOL_H

#include "policy/parse/type.h"
#include "policy/yaml/node.h"

#define SYMBOL_MAX_COUNT 1024

/* A field, a struct or array made of fields, or one number within a vector or an array. */
struct symbol {
    const char *name; /* Kept with the policy. */
    const struct type *type;
    size_t parameter;
    size_t offset;
    struct field *field; /* Null for the other two kinds. */
    bool is_parameter;
    bool is_used; /* By an expression, which puts it in the default key. */
    struct symbol *next;
};

/* Starts as {0}, and lives in scratch memory. */
struct symbols {
    struct name_table *table;
    struct symbol *first;
    struct symbol *last;
    size_t count;
};

/* The name must be new. `place` is for errors. */
int symbol_add(const struct reader *reader, struct symbols *symbols, const struct node *place,
               struct symbol symbol);

/* The length of the name that starts the text, such as `n`, `p.data[0]` or `ns::table`. */
size_t symbol_name_length(const char *text);

/* Sets null where there is none. Adds an element such as `v.x` when it is first asked for. */
int symbol_find(const struct reader *reader, struct symbols *symbols, const struct node *place,
                const char *name, size_t length, struct symbol **symbol);

/* What a name with one index of `*` stands for. */
struct symbol_row {
    struct symbol *first; /* Null where there is none. */
    size_t step;          /* In bytes. */
    size_t length;
};

int symbol_find_row(const struct reader *reader, struct symbols *symbols, const struct node *place,
                    const char *name, size_t length, struct symbol_row *row);

bool symbol_is_integer(const struct symbol *symbol);
bool symbol_is_pointer(const struct symbol *symbol);

/* The instruction that reads an integer, a pointer, or the bits of a float. */
struct instruction symbol_load(const struct symbol *symbol);

/* Fails, and says why the name that starts with this symbol's cannot reach into it. */
int symbol_refuse_part(const struct reader *reader, const struct node *place, const char *name,
                       const struct symbol *whole);

/* Fails if the name, which points into the place's text, stands in `args` without a type, and so
 * was taken for the type of a parameter without a name. Fails too if it names a part of something
 * whose type has no known parts. */
int symbol_check_typed(const struct reader *reader, const struct symbols *symbols,
                       const struct node *place, const char *name, size_t length);

/* Offers the names that pass the test. */
void symbol_offer(const struct symbols *symbols, bool (*test)(const struct symbol *),
                  struct suggestion *nearest);

#endif

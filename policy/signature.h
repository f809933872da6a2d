/* A kernel's parameters as a rule's `args` declares them, and what the rule says of each. */
#ifndef KTUNE_POLICY_SIGNATURE_H
#define KTUNE_POLICY_SIGNATURE_H

#include "policy/base/error.h"
#include "policy/expression.h"

#include <stddef.h>

#define SIGNATURE_MAX_PARAMETERS 256

enum field_kind {
    FIELD_SIGNED,
    FIELD_UNSIGNED, /* bool too */
    FIELD_FLOAT,
    FIELD_POINTER,
    FIELD_PLAIN,  /* Bytes that hold no pointer: a vector type, an inline array of numbers. */
    FIELD_OPAQUE, /* An unknown type, which may hold pointers. */
};

/* For a vector type, the format of its components. */
enum float_format {
    FLOAT_NONE,
    FLOAT_F16,
    FLOAT_BF16,
    FLOAT_F32,
    FLOAT_F64,
};

struct tolerance {
    double rtol;
    double atol;
    double mtol; /* A share of the largest finite value among the original's results. */
};

/* What a pointer leads to. */
struct buffer {
    const struct expression *count; /* Null where the size is not declared. */
    size_t element_size;            /* 1 for void; 0 for an unknown type, which has no count. */
    enum float_format format;
    bool may_hold_pointers;
    bool is_const;
    bool is_volatile;
    bool reset_to_zero;
    bool write_only;
    bool ignore;
    bool has_tolerance;
    struct tolerance tolerance;
};

/* A parameter, or a named member of a by-value struct. */
struct field {
    const char *name; /* "n", "p.out" */
    enum field_kind kind;
    size_t parameter;
    size_t offset;        /* Within the parameter. */
    size_t size;          /* 0 for an opaque field, which runs to the parameter's end. */
    struct buffer buffer; /* For FIELD_POINTER. */
    bool has_tuning_value;
    unsigned char
        tuning_value[8]; /* `while_tuning`: the first `size` bytes, as the kernel reads. */
};

/* In `address` and in the field's count, the only param is the buffer's index. */
struct buffer_list {
    struct field field; /* Only its name, its kind and its buffer are set. */
    const struct expression *count;
    const struct expression *address;
};

/* The size that the driver must report for a parameter. */
struct declared_size {
    size_t bytes;
    bool is_minimum; /* A struct may stop early, and an unknown type fits any size. */
};

struct signature {
    const struct field *fields; /* In the order of parameters, then offsets. */
    size_t field_count;
    size_t parameter_count; /* Those declared; the kernel may have more. */
    const struct declared_size *sizes;
    const struct buffer_list *lists; /* In the order of their names. */
    size_t list_count;
};

/* The lists are numbered on after the fields. */
static inline const struct field *signature_field(const struct signature *signature, size_t index)
{
    return index < signature->field_count ? &signature->fields[index]
                                          : &signature->lists[index - signature->field_count].field;
}

/* The first field, opaque ones aside, that overlaps the 8 bytes at this offset. Null if none does.
 */
const struct field *signature_field_in_word(const struct signature *signature, size_t parameter,
                                            size_t offset);

/* Whether the declaration agrees with the driver's parameter sizes. The error shows both. Only
 * after this may the rule's expressions be evaluated on that kernel's arguments. */
int signature_fit(const struct signature *signature, const size_t *sizes, size_t count,
                  struct error *error);

/* A pointer field's value. */
uint64_t field_address(const struct field *field, const struct scope *scope);

/* The bytes of a buffer that has a count. False if they are negative or cannot be evaluated. */
bool field_bytes(const struct field *field, const struct scope *scope, uint64_t *bytes);

#endif

/* The C and CUDA types that `args` knows, with their sizes and alignments on the device. */
#ifndef KTUNE_POLICY_PARSE_TYPE_H
#define KTUNE_POLICY_PARSE_TYPE_H

#include "policy/base/suggest.h"
#include "policy/signature.h"

struct member;

struct type {
    enum field_kind kind; /* FIELD_PLAIN for a vector, an array or a struct. */
    enum float_format format;
    size_t size; /* 0 for an unknown type, or a struct that ends in one. */
    size_t alignment;
    bool is_bool;
    bool is_void;
    bool is_vector;
    bool is_const;
    bool is_volatile;
    const char *name;           /* Of an unknown type. */
    const struct type *element; /* Of a vector or an array, or what a pointer leads to. */
    size_t length;              /* Of a vector or an array. */
    const size_t *extents; /* Of an array of several dimensions. They multiply to its length. */
    size_t rank;
    const struct member *members;
    size_t member_count;
};

struct member {
    const char *name;
    const struct type *type;
    size_t offset;
};

/* For a name of one word, without namespace. A vector's `element` is left for the caller, who finds
 * it in `component`. False for an unknown name. */
bool type_find(const char *name, struct type *type, struct type *component);

struct type type_pointer(const struct type *target);
void type_offer_names(struct suggestion *nearest);

#endif

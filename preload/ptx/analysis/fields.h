/* The fields of its arguments that a kernel loads, and what it uses each for. */
#ifndef KTUNE_PTX_ANALYSIS_FIELDS_H
#define KTUNE_PTX_ANALYSIS_FIELDS_H

#include "preload/ptx/analysis/definitions.h"

#define PTX_MAX_FIELDS 512

enum ptx_use {
    PTX_USED_AS_INTEGER = 1 << 0,
    PTX_USED_AS_FLOAT = 1 << 1,
    PTX_USED_IN_ADDRESS = 1 << 2, /* As one term of a sum. */
    PTX_USED_AS_POINTER = 1 << 3, /* As the only term that can be a pointer. */
    PTX_USED_AS_GLOBAL = 1 << 4,  /* By itself, so the source code declares it a pointer. */
};

struct ptx_field {
    struct argument_field place;
    unsigned uses;
};

/* Fields beyond the limit are left out. Nothing is then known of their values. */
struct ptx_fields {
    struct ptx_field items[PTX_MAX_FIELDS];
    size_t count;
};

int ptx_fields_find(const struct ptx_definitions *definitions, struct arena *arena,
                    struct ptx_fields *fields);

unsigned ptx_field_uses(const struct ptx_fields *fields, struct argument_field place);

#endif

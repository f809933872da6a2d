/* A recompiled kernel as orders and decisions describe it. Its image and source travel beside that.
 */
#ifndef KTUNE_CUDA_RECOMPILED_CODE_H
#define KTUNE_CUDA_RECOMPILED_CODE_H

#include "policy/recompiled.h"
#include "preload/common/record.h"
#include "preload/cuda/launch.h"

struct recompiled_code {
    const char *plan;
    struct recompiled launch;
    json_object *variables; /* The symbols of the application's that it takes. */
    /* In a decision's blob: */
    uint64_t image_offset;
    uint64_t image_size;
    uint64_t source_offset;
    uint64_t source_size;
};

json_object *recompiled_code_write(const struct recompiled_code *code);

/* The record keeps the plan and the variables. False unless all lies within the limits, and within
 * a blob of that size. */
bool recompiled_code_read(struct recompiled_code *code, json_object *record, size_t blob_size);

/* Whether all that it reads of a launch lies within these parameters. */
bool recompiled_code_fits(const struct recompiled_code *code,
                          const struct parameter_layout *layout);

extern const struct record_member argument_field_members[];
extern const struct record_member pointer_guard_members[];
bool argument_field_fits(struct argument_field field, const struct parameter_layout *layout);

#endif

/* A job's kernel in the PTX compiler: from the module's image to the source of each plan. */
#ifndef KTUNE_TUNER_COMPILE_RECOMPILER_H
#define KTUNE_TUNER_COMPILE_RECOMPILER_H

#include "preload/cache/build_inputs.h"
#include "preload/cuda/recompiled_code.h"
#include "preload/fatbin/find_ptx.h"
#include "preload/ptx/ptx.h"
#include "preload/tuner/job.h"

struct recompiler {
    struct found_ptx found;
    struct ptx_kernel *kernel;
    struct ptx_launch launch;
    uint64_t *allocations;
    json_object *variables;
    struct build_inputs inputs; /* Only the options. */
};

/* A plan as source, with how it is launched. */
struct recompiled_source {
    struct ptx_plan plan;
    char *plan_text;
    char *text;
    struct recompiled_code code;
};

/* Fails where the kernel has no PTX that ktune understands. It needs clearing either way. */
int recompiler_open(struct recompiler *recompiler, const struct job *job, struct error *error);
void recompiler_clear(struct recompiler *recompiler);

/* The first half of that, which needs no launch and gives only the kernel. */
int recompiler_read(struct recompiler *recompiler, const struct blob *image, const char *symbol,
                    unsigned cc, struct error *error);

/* The launch's pointers into allocations that the kernel writes and never reads. */
json_object *recompiler_list_write_only(const struct recompiler *recompiler);

/* Null for a plan that is not sound here. The result lasts no longer than the recompiler. */
struct recompiled_source *recompiler_emit(const struct recompiler *recompiler,
                                          const struct ptx_plan *plan);
void recompiled_source_free(struct recompiled_source *source);

#endif

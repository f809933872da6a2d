/* The PTX compiler: a kernel's PTX in, and facts and CUDA C++ out. It calls no CUDA. */
#ifndef KTUNE_PTX_PTX_H
#define KTUNE_PTX_PTX_H

#include "policy/base/error.h"
#include "policy/base/file.h"
#include "policy/base/text.h"
#include "policy/recompiled.h"

#define PTX_ENTRY_NAME "recompiled"
#define PTX_MAX_PLANS 64

/* The options that the emitted source needs. NVRTC's two passes of strength reduction get some
 * loops wrong: one ends a loop too early, and the other adds an offset twice. The checked launch
 * may not reach such a loop. NVRTC keeps these options for the rest of the process. */
#define PTX_NVRTC_OPTIONS                                                                          \
    "-Xnvvm=-Xllc", "-Xnvvm=-disable-lsr=1", "-Xnvvm=-Xllc",                                       \
        "-Xnvvm=-do-base-address-strength-reduce=0"

/* A __device__ or __constant__ variable of the application's that the kernel reaches. */
struct ptx_variable {
    const char *symbol;
    size_t size;
    bool is_written;
};

/* Eight bytes of the arguments from which an address may come. */
struct ptx_pointer {
    struct argument_field field;
    bool is_read;
    bool is_written;
};

/* What holds for every launch of the kernel. */
struct ptx_facts {
    const size_t *parameter_sizes;
    size_t parameter_count;
    const struct ptx_pointer *pointers;
    size_t pointer_count;
    bool reads_elsewhere; /* Through an address of unknown origin. */
    bool writes_elsewhere;
    bool follows_pointers;                /* Some such address seems to come from memory. */
    const struct ptx_variable *variables; /* In the order in which the new kernel takes them. */
    size_t variable_count;
    bool prints;
    bool retries;          /* It repeats a compare-and-swap until no other thread gets ahead. */
    bool may_keep_running; /* It may wait in a loop for the host, or for another kernel. */
    bool seems_to_wait;    /* The same, but not for a loop that only computes with what it sees. */
    /* Null where the transformation is allowed, or a sentence for the user on why it is not. */
    const char *obstacles[TRANSFORM_COUNT];
    /* Null where the kernel's own code is proved to give the same results under any block shape
     * that covers the same threads. Otherwise a sentence on why the shape can matter. */
    const char *shape_matters;
};

/* The launch that candidates are made for. */
struct ptx_launch {
    struct shape shape;
    void *const *arguments;
    /* For each of the facts' pointers: a number that names its allocation, or 0 for none. */
    const uint64_t *allocations;
    /* Fields that have been seen to change between launches. They are never folded. */
    const struct argument_field *changing;
    size_t changing_count;
    bool grid_changes;
    unsigned multiprocessors;
    unsigned allowed; /* A set of transformations. */
};

/* One candidate's choices. Zeros are the kernel as it was. */
struct ptx_plan {
    bool constants;
    bool no_alias;
    bool vectors;          /* One thread's adjacent accesses are joined. */
    bool merged_adjacent;  /* Along x. Otherwise they lie a block's width apart. */
    bool overlap;          /* It may start before the kernel ahead of it has ended. */
    unsigned least_blocks; /* On a multiprocessor, for the launch bounds. */
    unsigned block[2];     /* Without it, threads are merged within the original's blocks. */
    unsigned merged[2];    /* How many threads along x and y become one. */
    unsigned
        packed; /* How many of the original's blocks along x become one, in place of `block`. */
    unsigned unroll; /* Of the innermost loops. */
};

struct ptx_kernel;

/* Parses and analyses one kernel with all that it reaches. The first text defines it. Code built
 * with -rdc has further texts, one for each object that was linked with it. They need not outlive
 * the call. Damaged, huge or unknown input gives null, quickly, with the cause. */
struct ptx_kernel *ptx_kernel_new(const struct blob *texts, size_t text_count, const char *symbol,
                                  struct error *error);
void ptx_kernel_free(struct ptx_kernel *kernel);
const struct ptx_facts *ptx_kernel_facts(const struct ptx_kernel *kernel);

/* An application's own kernel reaches its peers through NVSHMEM's variables. */
static inline bool ptx_calls_nvshmem(const struct ptx_facts *facts)
{
    for (size_t i = 0; i < facts->variable_count; i++)
        if (text_after(facts->variables[i].symbol, "nvshmem"))
            return true;
    return false;
}

/* The plans to try first, the most promising ahead. Returns their count. Neither these
 * nor the next add `overlap`, whose gain a single launch does not show. */
size_t ptx_plans_first(const struct ptx_kernel *kernel, const struct ptx_launch *launch,
                       struct ptx_plan plans[PTX_MAX_PLANS]);

/* The plans to try after this one has done best. Some may have been tried. */
size_t ptx_plans_near(const struct ptx_kernel *kernel, const struct ptx_launch *launch,
                      const struct ptx_plan *best, struct ptx_plan plans[PTX_MAX_PLANS]);

/* The set of transformations that a plan uses. */
unsigned ptx_plan_transformations(const struct ptx_plan *plan);

/* One short line, such as "constants no_alias block=32x4 merge=4x1". The caller frees it. */
char *ptx_plan_text(const struct ptx_plan *plan);
bool ptx_plan_parse(const char *text, struct ptx_plan *plan);

/* What the plan changes and how one would make that change in the source, one line for each
 * transformation. The caller frees it. */
char *ptx_plan_explain(const struct ptx_plan *plan);

/* Source for NVRTC that needs no header and defines PTX_ENTRY_NAME, which the caller frees. It is
 * right for every launch that passes the guards in `recompiled`. Any plan may be asked for: one
 * that is not sound for this kernel and launch gives null, with the reason. Without `constants`
 * the guards admit other scalars and other grids. With `overlap`, the caller checks that the
 * compiler has made no load non-coherent. */
char *ptx_emit(const struct ptx_kernel *kernel, const struct ptx_launch *launch,
               const struct ptx_plan *plan, struct recompiled *recompiled, struct error *error);

#endif

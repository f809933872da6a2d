/* Gets candidates their code. Each compilation has a process of its own, so that all cores work,
 * and so that one can be stopped, or crash, without harm. */
#ifndef KTUNE_TUNER_COMPILE_BUILD_H
#define KTUNE_TUNER_COMPILE_BUILD_H

#include "preload/cache/build_inputs.h"
#include "preload/common/process.h"
#include "preload/tuner/compile/nvrtc_find.h"
#include "preload/tuner/job.h"

#define BUILDER_MAX_WIDTH 32

struct build {
    /* Once it has ended, the record has `failure`, or else the blob is the image. The record may
     * have what compilation.h and compilers.h list, and `unanswered` where the compiler did not
     * start or did not survive. */
    struct message code;
    struct child compiler;
    uint64_t label; /* For the build cache, or 0. */
};

/* Compiled candidates, kept in memory for the next key. */
struct build_cache {
    struct cached_build *items;
    size_t bytes;
};

/* Serves one job after another. */
struct builder {
    const struct job *job;
    bool knows_sources; /* Of the job's rule. If not, nothing is cached. */
    uint64_t sources;
    struct build_cache cache;
    bool (*abandoned)(void);
    int driver_version;
    bool has_looked;
    struct nvrtc nvrtc;
    struct error absence; /* Why there is no NVRTC. */
    bool has_nvrtc;
    struct text_list agreed_errors;
};

/* How many builds are worth running at once. */
size_t builder_width(void);
void builder_begin(struct builder *builder, const struct job *job);

/* For build_compile without a job, on this machine. Fails without an NVRTC for that compute
 * capability, or with 0 for any. It needs clearing either way. */
int builder_open_here(struct builder *builder, int64_t cc);
void builder_clear(struct builder *builder);

/* The build needs clearing afterwards. For a candidate without a source it is empty. */
void build_start(struct build *build, struct builder *builder, const struct candidate *candidate);

/* The same for generated source, which defines PTX_ENTRY_NAME. */
void build_start_generated(struct build *build, struct builder *builder, const char *text,
                           const struct build_inputs *inputs, bool wants_ptx);

/* The same for a source that is compiled, without a job. `original` is what a variant without
 * `kernel` is called. */
void build_compile(struct build *build, const struct builder *builder,
                   const struct candidate *candidate, const struct constant_values *constants,
                   const struct build_inputs *inputs, const struct kernel_names *original,
                   int64_t cc);

/* Whether build_finish would not have to wait for the compiler, now or within that time. */
bool build_is_ready(const struct build *build, int wait_ms);

/* False if it has not ended by then, and has been stopped. */
bool build_finish(struct build *build, struct builder *builder, double deadline);
void build_clear(struct build *build);

#endif

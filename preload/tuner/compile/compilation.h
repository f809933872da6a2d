/* One program to compile, as NVRTC and nvcc both take it. */
#ifndef KTUNE_TUNER_COMPILE_COMPILATION_H
#define KTUNE_TUNER_COMPILE_COMPILATION_H

#include "preload/cache/build_inputs.h"
#include "preload/common/channel.h"
#include "preload/tuner/compile/nvrtc_find.h"

/* A compiler puts the cubin into a message's blob. The record gets
 *   function     the symbols of the kernels in `names`, separated by spaces
 *   ptx          what the cubin was assembled from, if that is wanted
 *   accidental   after a failure for which the installation may be at fault, and not the source */
struct compilation {
    const struct nvrtc *nvrtc;
    const char *text;
    const struct build_inputs *inputs;
    struct text_list names; /* The kernels as C++ expressions. There may be none. */
    bool name_is_guess;
    int64_t cc;
    int driver_version; /* Or 0. */
    bool wants_ptx;
    const struct text_list *agreed_errors; /* Those of earlier compilations; see compilers.h. */
};

/* Adds the options that both compilers spell alike: the variant's own, the architecture, and the
 * directories of its headers. */
void compilation_list_options(const struct compilation *compilation, struct text_list *options);

/* Adds a symbol to the record's `function`. */
void compilation_add_symbol(json_object *record, const char *symbol, size_t length);

/* Makes the start of a compiler's messages the error, and gives -1. */
int compilation_fail_with_log(const char *log, struct error *error);

#endif

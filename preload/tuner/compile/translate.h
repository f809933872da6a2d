/* Compiles one candidate's source with NVRTC. */
#ifndef KTUNE_TUNER_COMPILE_TRANSLATE_H
#define KTUNE_TUNER_COMPILE_TRANSLATE_H

#include "policy/match.h"
#include "preload/common/channel.h"
#include "preload/common/recipe.h"
#include "preload/tuner/compile/nvrtc.h"

/* Part of what NVRTC says of a header that it cannot find. */
#define TRANSLATE_MISSING_HEADER "open source file"

struct translation {
    const struct nvrtc *nvrtc;
    const struct candidate *candidate;
    const struct recipe *recipe;
    const struct kernel_names *original; /* What a variant without `kernel` is called. */
    int64_t cc;
};

/* Puts the cubin into the message's blob, and its symbol, where the name was a C++ expression, into
 * the record as `function`. The error is NVRTC's own message. Where the installation
 * may be at fault and not the source, the record gets `accidental`. */
int translate(const struct translation *translation, struct message *code, struct error *error);

#endif

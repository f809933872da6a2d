/* Compiles one program with NVRTC. */
#ifndef KTUNE_TUNER_COMPILE_NVRTC_COMPILE_H
#define KTUNE_TUNER_COMPILE_NVRTC_COMPILE_H

#include "preload/cache/build_inputs.h"
#include "preload/common/channel.h"
#include "preload/tuner/compile/nvrtc_find.h"

/* Part of what NVRTC says of a header that it cannot find. */
#define NVRTC_MISSING_HEADER "open source file"

/* An architecture that every NVRTC knows. */
#define NVRTC_COMMON_CC 75

struct compilation {
    const struct nvrtc *nvrtc;
    const char *text;
    const struct build_inputs *inputs; /* Only the directories and the options are read. */
    const char *name;                  /* The kernel as a C++ expression, or null. */
    bool name_is_guess;
    int64_t cc;
};

/* Puts the cubin into the message's blob, and its symbol, where the name was a C++ expression, into
 * the record as `function`. The error is NVRTC's own message. Where the installation
 * may be at fault and not the source, the record gets `accidental`. */
int nvrtc_compile(const struct compilation *compilation, struct message *code, struct error *error);

#endif

/* Compiles one program with NVRTC. */
#ifndef KTUNE_TUNER_COMPILE_NVRTC_COMPILE_H
#define KTUNE_TUNER_COMPILE_NVRTC_COMPILE_H

#include "preload/tuner/compile/compilation.h"

/* Part of what NVRTC says of a header that it cannot find. */
#define NVRTC_MISSING_HEADER "open source file"

/* An architecture that every NVRTC knows. */
#define NVRTC_COMMON_CC 75

/* The error is NVRTC's own message. */
int nvrtc_compile(const struct compilation *compilation, struct message *code, struct error *error);

#endif

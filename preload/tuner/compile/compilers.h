/* Chooses between the compilers. NVRTC is faster and needs no toolkit, so it goes first. nvcc gets
 * a user's source that NVRTC refuses, as it does any with host code. */
#ifndef KTUNE_TUNER_COMPILE_COMPILERS_H
#define KTUNE_TUNER_COMPILE_COMPILERS_H

#include "preload/tuner/compile/compilation.h"

/* Fills an empty message. Its record has `failure`, or else `nvcc` if that made the cubin.
 * `agreed_error` is the first line of a failure that both compilers gave. Where the compilation has
 * no NVRTC, `absence` says why. */
void compilers_run(const struct compilation *compilation, const char *absence,
                   struct message *code);

#endif

/* Compiles one program with nvcc, which takes host code and the host's headers. */
#ifndef KTUNE_TUNER_COMPILE_NVCC_COMPILE_H
#define KTUNE_TUNER_COMPILE_NVCC_COMPILE_H

#include "preload/tuner/compile/compilation.h"

/* Takes the first nvcc that suits the driver and the GPU. The error is nvcc's own message, or else
 * the record has `accidental`. The message needs clearing either way. */
int nvcc_compile(const struct compilation *compilation, struct message *code, struct error *error);

#endif

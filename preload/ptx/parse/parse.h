/* Reads a kernel and the functions that it calls into one array of instructions. */
#ifndef KTUNE_PTX_PARSE_PARSE_H
#define KTUNE_PTX_PARSE_PARSE_H

#include "policy/base/error.h"
#include "policy/base/file.h"
#include "preload/ptx/code.h"

/* Returns, exits and brx.idx all become branches. The code lives in the arena. */
int ptx_parse(const struct blob *texts, size_t text_count, const char *symbol, struct arena *arena,
              struct ptx_code *code, struct error *error);

#endif

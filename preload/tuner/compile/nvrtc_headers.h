/* The user's files as headers in memory, without the byte-order marks that NVRTC refuses. */
#ifndef KTUNE_TUNER_COMPILE_NVRTC_HEADERS_H
#define KTUNE_TUNER_COMPILE_NVRTC_HEADERS_H

#include "preload/cache/build_inputs.h"

struct nvrtc_headers {
    struct text_list names;
    struct text_list texts;
};

/* Leaves them empty unless some file has a mark. Fails only when out of memory. They need clearing
 * either way. */
int nvrtc_headers_fill(struct nvrtc_headers *headers, const struct build_inputs *inputs);
void nvrtc_headers_clear(struct nvrtc_headers *headers);

#endif

/* The softmax family's kernel, with the 16-bit formats. */
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "../../softmax/persistent.cu"

/* What tells an address from other data without the driver, in C and CUDA alike. */
#ifndef KTUNE_CUDA_ADDRESS_H
#define KTUNE_CUDA_ADDRESS_H

#define MAY_BE_ADDRESS(word) ((word) >> 32 && !((word) >> 48))

#endif

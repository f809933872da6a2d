/* A profiled kernel's PTX, from the image that the library handed over. */
#ifndef KTUNE_CLI_INIT_READ_KERNEL_H
#define KTUNE_CLI_INIT_READ_KERNEL_H

#include "preload/common/record.h"
#include "preload/ptx/ptx.h"

/* Takes the record of one of its groups. Gives null, with what would help where anything does. */
struct ptx_kernel *read_kernel(json_object *group, struct error *error);

#endif

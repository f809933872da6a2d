/* Hands `ktune init` the code of the modules whose kernels are launched. */
#ifndef KTUNE_LIBRARY_PROFILE_EXPORT_IMAGE_H
#define KTUNE_LIBRARY_PROFILE_EXPORT_IMAGE_H

#include "preload/common/record.h"
#include "preload/library/objects/module.h"

/* Adds to a group's record where the module's image can be read, or why it cannot; see
 * journal_format.h. The caller has pinned the module. */
void export_image(json_object *group, struct module *module);

#endif

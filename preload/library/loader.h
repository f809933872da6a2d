/* The loader's own dlsym, which the library's hides. */
#ifndef KTUNE_LIBRARY_LOADER_H
#define KTUNE_LIBRARY_LOADER_H

#include "preload/common/driver.h"

driver_lookup *loader_dlsym(void);

#endif

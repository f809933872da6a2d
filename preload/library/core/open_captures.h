/* The graph captures that the application has begun and not ended. */
#ifndef KTUNE_LIBRARY_CORE_OPEN_CAPTURES_H
#define KTUNE_LIBRARY_CORE_OPEN_CAPTURES_H

#include "preload/cuda/driver.h"

/* The first comes before the driver's call, and the second after it. */
void open_captures_add(void);
void open_captures_remove(void);

/* cuCtxRecordEvent would ruin them, so while there is one this fails without calling it. */
CUresult open_captures_record_context(CUcontext context, CUevent event);

#endif

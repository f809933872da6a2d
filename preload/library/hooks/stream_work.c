/* Work other than a launch that can hold a stream up until a later kernel has run. Code must not be
 * loaded behind it. */
#include "preload/library/core/real_driver.h"
#include "preload/library/hooks/dispatch.h"
#include "preload/library/hooks/table.h"

#define WAIT_HOOK(member, per_thread, value_type)                                                  \
    CUresult hook_##member(CUstream stream, CUdeviceptr address, value_type value, unsigned flags) \
    {                                                                                              \
        dispatch_note_work(stream_resolve(stream, per_thread));                                    \
        return REAL_DRIVER_CALL(member, stream, address, value, flags);                            \
    }

WAIT_HOOK(wait_32_v1, false, cuuint32_t)
WAIT_HOOK(wait_32_v1_ptsz, true, cuuint32_t)
WAIT_HOOK(wait_32, false, cuuint32_t)
WAIT_HOOK(wait_32_ptsz, true, cuuint32_t)
WAIT_HOOK(wait_64_v1, false, cuuint64_t)
WAIT_HOOK(wait_64_v1_ptsz, true, cuuint64_t)
WAIT_HOOK(wait_64, false, cuuint64_t)
WAIT_HOOK(wait_64_ptsz, true, cuuint64_t)

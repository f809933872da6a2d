/* The six entry points that launch a kernel. */
#include "preload/library/core/real_driver.h"
#include "preload/library/hooks/dispatch.h"
#include "preload/library/hooks/table.h"

#define SHAPE                                                                                      \
    unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,         \
        unsigned block_z, unsigned shared
#define GEOMETRY_VALUES grid_x, grid_y, grid_z, block_x, block_y, block_z, shared

/* Member by member, since GCC clears a whole struct of this size with a slow string instruction. */
static inline void start(struct call *call, enum call_entry entry, bool per_thread,
                         CUfunction function, void **parameters, void **extra)
{
    call->launch.function = function;
    call->launch.shape = (struct shape){0};
    call->launch.stream = NULL;
    call->launch.arguments = NULL;
    call->launch.attributes = NULL;
    call->launch.attribute_count = 0;
    call->launch.recorder = NULL;
    call->entry = entry;
    call->per_thread = per_thread;
    call->is_first = false;
    call->is_sampled = false;
    call->stream = NULL;
    call->config = NULL;
    call->parameters = parameters;
    call->extra = extra;
    call->kernel = NULL;
}

__attribute__((always_inline)) static inline CUresult take(enum call_entry entry, bool per_thread,
                                                           CUfunction function, SHAPE,
                                                           CUstream stream, void **parameters,
                                                           void **extra)
{
    struct call call;
    start(&call, entry, per_thread, function, parameters, extra);
    call.launch.shape = (struct shape){.grid = {grid_x, grid_y, grid_z},
                                       .block = {block_x, block_y, block_z},
                                       .shared = shared,
                                       .cooperative = entry == CALL_COOPERATIVE};
    call.stream = stream;
    return dispatch(&call);
}

/* These two are out of line and take what the hooks take, so that a hook needs no stack frame. */
__attribute__((noinline)) static CUresult take_plain(CUfunction function, SHAPE, CUstream stream,
                                                     void **parameters, void **extra)
{
    return take(CALL_PLAIN, false, function, GEOMETRY_VALUES, stream, parameters, extra);
}

__attribute__((noinline)) static CUresult take_ptsz(CUfunction function, SHAPE, CUstream stream,
                                                    void **parameters, void **extra)
{
    return take(CALL_PLAIN, true, function, GEOMETRY_VALUES, stream, parameters, extra);
}

static void read_attributes(struct launch *launch, const CUlaunchConfig *config)
{
    launch->attributes = config->attrs;
    launch->attribute_count = config->numAttrs;
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttributeValue *value = &config->attrs[i].value;
        launch_shape_take_attribute(&launch->shape, &config->attrs[i]);
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT ||
            (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
             value->programmaticStreamSerializationAllowed)) {
            launch_note_hazard(LAUNCH_HAZARD_EARLY_STARTS);
        }
    }
}

static CUresult take_ex(bool per_thread, const CUlaunchConfig *config, CUfunction function,
                        void **parameters, void **extra)
{
    struct call call;
    start(&call, CALL_EX, per_thread, function, parameters, extra);
    call.config = config;
    if (!config || (config->numAttrs && !config->attrs) ||
        dispatch_has_nothing_to_do(function, stream_resolve(config->hStream, per_thread)))
        return call_forward(&call);
    call.stream = config->hStream;
    call.launch.shape = (struct shape){
        .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
        .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
        .shared = config->sharedMemBytes,
    };
    read_attributes(&call.launch, config);
    return dispatch(&call);
}

CUresult hook_launch_kernel(CUfunction function, SHAPE, CUstream stream, void **parameters,
                            void **extra)
{
    if (dispatch_has_nothing_to_do(function, stream))
        return real_driver.launch_kernel(function, GEOMETRY_VALUES, stream, parameters, extra);
    return take_plain(function, GEOMETRY_VALUES, stream, parameters, extra);
}

CUresult hook_launch_kernel_ptsz(CUfunction function, SHAPE, CUstream stream, void **parameters,
                                 void **extra)
{
    if (dispatch_has_nothing_to_do(function, stream_resolve(stream, true)))
        return real_driver.launch_kernel_ptsz(function, GEOMETRY_VALUES, stream, parameters, extra);
    return take_ptsz(function, GEOMETRY_VALUES, stream, parameters, extra);
}

CUresult hook_launch_cooperative(CUfunction function, SHAPE, CUstream stream, void **parameters)
{
    return take(CALL_COOPERATIVE, false, function, GEOMETRY_VALUES, stream, parameters, NULL);
}

CUresult hook_launch_cooperative_ptsz(CUfunction function, SHAPE, CUstream stream,
                                      void **parameters)
{
    return take(CALL_COOPERATIVE, true, function, GEOMETRY_VALUES, stream, parameters, NULL);
}

CUresult hook_launch_ex(const CUlaunchConfig *config, CUfunction function, void **parameters,
                        void **extra)
{
    return take_ex(false, config, function, parameters, extra);
}

CUresult hook_launch_ex_ptsz(const CUlaunchConfig *config, CUfunction function, void **parameters,
                             void **extra)
{
    return take_ex(true, config, function, parameters, extra);
}

/* A capture's manifest: all that is needed to replay a launch, beside the module's image and the
 * snapshot of its memory. */
#ifndef KTUNE_CAPTURE_CAPTURE_H
#define KTUNE_CAPTURE_CAPTURE_H

#include "preload/capture/subkey.h"
#include "preload/cuda/address.h"
#include "preload/cuda/settings.h"

#define CAPTURE_FORMAT 1
#define BUFFER_UNDECLARED (-1)
#define BUFFER_TARGET (-2) /* An allocation to which a pointer in the launch's memory leads. */

/* A copy lies at the same offset from such a boundary as the memory that it copies. */
#define CAPTURE_ALIGNMENT 256

/* Targets with no more bytes between them are neighbours, and their copies are as far apart. */
#define CAPTURE_TARGET_GAP (64 << 10)

struct range {
    uint64_t start;
    uint64_t end;
};

struct ranges {
    struct range *items; /* In the order of addresses. */
    size_t count;
};

/* The memory that one pointer stands for. Ranges may overlap. */
struct buffer_range {
    uint64_t pointer;
    uint64_t address; /* The pointer, or without a declared size the start of its allocation. */
    uint64_t size;
    int64_t field; /* For signature_field(), or BUFFER_UNDECLARED, or BUFFER_TARGET. */
    bool writable;
};

/* Memory that is copied: overlapping buffer ranges joined, or one variable of the module. */
struct region {
    uint64_t address;
    uint64_t size;
    uint64_t before; /* Offsets in the snapshot. Only a writable region has a second copy. */
    uint64_t after;
    bool writable;
    bool is_target; /* It has no other buffer range than one of BUFFER_TARGET. */
    char *variable;
};

/* Owns what it points to. */
struct capture {
    char *symbol;
    CUuuid gpu;
    struct device_limits device;
    struct shape shape;
    CUlaunchAttribute attributes[LAUNCH_MAX_ATTRIBUTES];
    unsigned attribute_count;
    int max_dynamic_shared;
    int large_clusters;
    int shared_carveout;
    struct settings function_attributes;
    struct settings limits;
    struct settings jit_options;
    struct parameter_layout layout;
    unsigned char *arguments; /* Packed by the layout. */
    struct buffer_range *buffers;
    size_t buffer_count;
    struct region *regions; /* Those of buffers in the order of addresses, then the variables. */
    size_t region_count;
    /* Those that any word of the arguments points into, copied or not. Another rule's buffers can
     * be worked out from them. */
    struct range *allocations;
    size_t allocation_count;
    char *targets_left_out; /* Why some targets are not copied, or null. */
    bool has_subkey;        /* Only under a rule that recompiles. */
    struct subkey subkey;
    uint64_t snapshot_bytes;
    double observed_us; /* The real launch took no longer. */
};

json_object *capture_to_record(const struct capture *capture);
int capture_from_record(struct capture *capture, json_object *record, struct error *error);
void capture_clear(struct capture *capture);

/* Only what it says of memory, which can then be worked out anew. */
void capture_clear_memory(struct capture *capture);

/* The region that holds all these bytes, or null. A variable has another address in each process,
 * so its region holds none. */
const struct region *capture_find_region(const struct capture *capture, uint64_t address,
                                         uint64_t size);

#endif

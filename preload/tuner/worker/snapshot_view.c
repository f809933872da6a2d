#include "preload/tuner/worker/snapshot_view.h"

#include "preload/capture/capture_file.h"

#include <unistd.h>

struct upload {
    CUdeviceptr snapshot;
    struct gpu_ops *ops;
};

static int upload_part(void *argument, uint64_t offset, void *bytes, size_t size,
                       struct error *error)
{
    const struct upload *upload = argument;
    gpu_ops_copy(upload->ops, upload->snapshot + offset, (uintptr_t)bytes, size);
    return gpu_ops_finish(upload->ops, error);
}

/* It ends up read-only, so that no stray write can change the truth. */
static int upload_file(struct device_memory *whole, const struct job *job, struct gpu_ops *ops,
                       struct error *error)
{
    struct capture_file file = {
        .descriptor = job->request.message.descriptors[0],
        .memory_offset = job->request.snapshot_offset,
        .memory_size = job->capture.snapshot_bytes,
    };
    struct upload upload = {whole->address, ops};
    if (device_memory_create(whole, error) < 0 ||
        capture_file_read_memory(&file, (struct memory_transfer){upload_part, &upload}, error) < 0)
        return -1;
    CUmemAccessDesc access = {
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = whole->device},
        .flags = CU_MEM_ACCESS_FLAGS_PROT_READ};
    return driver_check(driver.memory_set_access(whole->address, whole->size, &access, 1),
                        "protect the snapshot", error);
}

static int import_pieces(const struct snapshot_view *view, const struct message *request,
                         struct address_space *space, struct error *error)
{
    size_t count = view->pieces.count;
    if (request->descriptor_count != count)
        return error_set(error, "the snapshot has not arrived whole; are the ktune program and "
                                "libktune.so of one version?");
    for (size_t i = 0; i < count; i++) {
        const struct piece *piece = &view->pieces.items[i];
        uint64_t address = piece->in_place_at ? piece->in_place_at : view->snapshot + piece->offset;
        struct device_memory *memory = address_space_add(space, address, piece->size, error);
        if (!memory ||
            device_memory_import(memory, request->descriptors[i], i == count - 1, error) < 0)
            return -1;
    }
    return 0;
}

int snapshot_view_open(struct snapshot_view *view, const struct job *job,
                       struct address_space *space, struct gpu_ops *ops, struct error *error)
{
    uint64_t page;
    if (device_memory_page_size(space->device, &page, error) < 0)
        return -1;
    struct device_memory *whole =
        address_space_add(space, 0, round_up(job->capture.snapshot_bytes, page), error);
    if (!whole || device_memory_reserve(whole, error) < 0)
        return -1;
    *view = (struct snapshot_view){.snapshot = whole->address, .kept = whole->address};
    if (job->request.snapshot_offset)
        return upload_file(whole, job, ops, error) < 0
                   ? -1
                   : snapshot_view_separate(view, &job->capture, space, ops, error);
    snapshot_layout_cut(&job->capture, page, &view->pieces);
    return import_pieces(view, &job->request.message, space, error);
}

int snapshot_view_separate(struct snapshot_view *view, const struct capture *capture,
                           struct address_space *space, struct gpu_ops *ops, struct error *error)
{
    struct range after = {UINT64_MAX, 0};
    for (size_t i = 0; i < capture->region_count; i++) {
        const struct region *region = &capture->regions[i];
        if (region->writable && region->after < after.start)
            after.start = round_down(region->after, CAPTURE_ALIGNMENT);
        if (region->writable && region->after + region->size > after.end)
            after.end = region->after + region->size;
    }
    CUdeviceptr room;
    if (address_space_allocate(space, after.end - after.start, &room, error) < 0)
        return -1;
    gpu_ops_copy(ops, room, view->snapshot + after.start, after.end - after.start);
    view->kept = room - after.start;
    return 0;
}

uint64_t snapshot_view_before(const struct snapshot_view *view, const struct segment *segment)
{
    return segment->is_in_place ? segment->address
                                : view->snapshot + segment->region->before + segment->offset;
}

static uint64_t result_in(uint64_t base, const struct snapshot_view *view,
                          const struct segment *segment)
{
    return segment_is_writable(segment) ? base + segment->region->after + segment->offset
                                        : snapshot_view_before(view, segment);
}

uint64_t snapshot_view_after(const struct snapshot_view *view, const struct segment *segment)
{
    return result_in(view->snapshot, view, segment);
}

uint64_t snapshot_view_kept(const struct snapshot_view *view, const struct segment *segment)
{
    return result_in(view->kept, view, segment);
}

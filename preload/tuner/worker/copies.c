#include "preload/tuner/worker/copies.h"

#include "preload/common/capture_file.h"

struct upload {
    CUdeviceptr snapshot;
    struct toolbox *toolbox;
};

static int upload_part(void *argument, uint64_t offset, void *bytes, size_t size,
                       struct error *error)
{
    const struct upload *upload = argument;
    toolbox_copy(upload->toolbox, upload->snapshot + offset, (uintptr_t)bytes, size);
    return toolbox_finish(upload->toolbox, error);
}

/* It ends up read-only, so that no stray write can change the truth. */
static int upload_file(struct mapping *whole, const struct job *job, struct toolbox *toolbox,
                       struct error *error)
{
    struct capture_file file = {
        .descriptor = job->request.descriptors[0],
        .memory_offset = (uint64_t)record_integer(job->request.record, "snapshot_offset"),
        .memory_size = job->capture.snapshot_bytes,
    };
    struct upload upload = {whole->address, toolbox};
    if (mapping_create(whole, error) < 0 ||
        capture_file_read_memory(&file, (struct capture_mover){upload_part, &upload}, error) < 0)
        return -1;
    CUmemAccessDesc access = {
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = whole->device},
        .flags = CU_MEM_ACCESS_FLAGS_PROT_READ};
    return driver_check(driver.memory_set_access(whole->address, whole->size, &access, 1),
                        "protect the snapshot", error);
}

static int import_pieces(const struct copies *copies, const struct message *request,
                         struct holdings *holdings, struct error *error)
{
    size_t count = copies->pieces.count;
    if (request->descriptor_count != count)
        return error_set(error, "the snapshot has not arrived whole; are the ktune program and "
                                "libktune.so of one version?");
    for (size_t i = 0; i < count; i++) {
        const struct piece *piece = &copies->pieces.items[i];
        uint64_t address = piece->lent_at ? piece->lent_at : copies->snapshot + piece->offset;
        struct mapping *mapping = holdings_add(holdings, address, piece->size, error);
        if (!mapping || mapping_import(mapping, request->descriptors[i], i == count - 1, error) < 0)
            return -1;
    }
    return 0;
}

int copies_open(struct copies *copies, const struct job *job, struct holdings *holdings,
                struct toolbox *toolbox, struct error *error)
{
    uint64_t page;
    if (mapping_page_size(holdings->device, &page, error) < 0)
        return -1;
    struct mapping *whole =
        holdings_add(holdings, 0, round_up(job->capture.snapshot_bytes, page), error);
    if (!whole || mapping_reserve(whole, error) < 0)
        return -1;
    *copies = (struct copies){.snapshot = whole->address, .references = whole->address};
    if (job_is_from_file(job))
        return upload_file(whole, job, toolbox, error) < 0
                   ? -1
                   : copies_part(copies, &job->capture, holdings, toolbox, error);
    placement_cut(&job->capture, page, &copies->pieces);
    return import_pieces(copies, &job->request, holdings, error);
}

int copies_part(struct copies *copies, const struct capture *capture, struct holdings *holdings,
                struct toolbox *toolbox, struct error *error)
{
    struct span after = {UINT64_MAX, 0};
    for (size_t i = 0; i < capture->region_count; i++) {
        const struct region *region = &capture->regions[i];
        if (region->writable && region->after < after.start)
            after.start = round_down(region->after, CAPTURE_ALIGNMENT);
        if (region->writable && region->after + region->size > after.end)
            after.end = region->after + region->size;
    }
    CUdeviceptr room;
    if (holdings_allocate(holdings, after.end - after.start, &room, error) < 0)
        return -1;
    toolbox_copy(toolbox, room, copies->snapshot + after.start, after.end - after.start);
    copies->references = room - after.start;
    return 0;
}

uint64_t copies_before(const struct copies *copies, const struct segment *segment)
{
    return segment->is_lent ? segment->address
                            : copies->snapshot + segment->region->before + segment->offset;
}

static uint64_t result_in(uint64_t base, const struct copies *copies, const struct segment *segment)
{
    return segment_is_writable(segment) ? base + segment->region->after + segment->offset
                                        : copies_before(copies, segment);
}

uint64_t copies_after(const struct copies *copies, const struct segment *segment)
{
    return result_in(copies->snapshot, copies, segment);
}

uint64_t copies_reference(const struct copies *copies, const struct segment *segment)
{
    return result_in(copies->references, copies, segment);
}

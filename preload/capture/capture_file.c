#include "preload/capture/capture_file.h"

#include "policy/base/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TITLE "ktune capture "
#define MAX_LINE 32

/* The checksum runs over pieces of this size, so it is part of the format. */
#define PIECE_BYTES ((size_t)8 << 20)

#define DAMAGED "it is damaged; delete it and capture again"
#define CUT_SHORT "it is cut short; delete it and capture again"

struct header {
    uint64_t record_size;
    uint64_t image_size;
    uint64_t memory_size;
    uint64_t checksum;
};

struct writing {
    struct atomic_file file;
    uint64_t checksum;
    struct memory_transfer source;
};

static uint64_t head_checksum(const struct header *header, const char *text)
{
    return hash_bytes(hash_bytes(0, header, offsetof(struct header, checksum)), text,
                      header->record_size);
}

/* Hands each piece of the memory to one mover and then to the other. */
static int relay(uint64_t size, struct memory_transfer from, struct memory_transfer to,
                 struct error *error)
{
    void *piece = malloc(size < PIECE_BYTES ? size + 1 : PIECE_BYTES);
    int result = piece ? 0 : error_no_memory(error);
    for (uint64_t offset = 0; result == 0 && offset < size; offset += PIECE_BYTES) {
        size_t count = size - offset < PIECE_BYTES ? size - offset : PIECE_BYTES;
        result = from.move(from.argument, offset, piece, count, error);
        if (result == 0)
            result = to.move(to.argument, offset, piece, count, error);
    }
    free(piece);
    return result;
}

static int fail(struct error *error)
{
    return error_set(error, "%s", strerror(errno));
}

static int put(const struct writing *writing, const void *bytes, size_t size, struct error *error)
{
    return file_write(writing->file.descriptor, bytes, size) < 0 ? fail(error) : 0;
}

static int put_piece(void *argument, uint64_t offset, void *bytes, size_t size, struct error *error)
{
    (void)offset;
    struct writing *writing = argument;
    writing->checksum = hash_bytes(writing->checksum, bytes, size);
    return put(writing, bytes, size, error);
}

static int put_parts(struct writing *writing, const char *text, const struct blob *image,
                     uint64_t memory_size, struct error *error)
{
    char line[MAX_LINE];
    snprintf(line, sizeof line, TITLE "%d\n", CAPTURE_FILE_FORMAT);
    struct header header = {strlen(text), image->size, memory_size, 0};
    header.checksum = head_checksum(&header, text);
    if (put(writing, line, strlen(line), error) < 0 ||
        put(writing, &header, sizeof header, error) < 0 ||
        put(writing, text, header.record_size, error) < 0 ||
        put_piece(writing, 0, image->data, image->size, error) < 0 ||
        relay(memory_size, writing->source, (struct memory_transfer){put_piece, writing}, error) <
            0)
        return -1;
    return put(writing, &writing->checksum, sizeof writing->checksum, error);
}

int capture_file_write(const char *path, json_object *record, const struct blob *image,
                       uint64_t memory_size, struct memory_transfer source, struct error *error)
{
    const char *text = record_print(record);
    if (!text)
        return error_no_memory(error);
    struct writing writing = {.source = source};
    int result = atomic_file_begin(&writing.file, path, S_IRUSR | S_IWUSR) < 0
                     ? fail(error)
                     : put_parts(&writing, text, image, memory_size, error);
    if (result == 0 && atomic_file_commit(&writing.file, path) < 0)
        result = fail(error);
    atomic_file_close(&writing.file);
    return result;
}

static int get(const struct capture_file *file, uint64_t offset, void *bytes, size_t size,
               struct error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(
            pread(file->descriptor, (char *)bytes + done, size - done, (off_t)(offset + done)));
        if (count <= 0)
            return count < 0 ? fail(error) : error_set(error, CUT_SHORT);
        done += (size_t)count;
    }
    return 0;
}

static int get_blob(const struct capture_file *file, uint64_t offset, size_t size,
                    struct blob *blob, struct error *error)
{
    return blob_fill(blob, NULL, size) < 0 ? fail(error)
                                           : get(file, offset, blob->data, size, error);
}

static int read_line(const struct capture_file *file, uint64_t *length, struct error *error)
{
    char line[MAX_LINE + 1] = {0};
    if (TEMP_FAILURE_RETRY(pread(file->descriptor, line, MAX_LINE, 0)) < 0)
        return fail(error);
    const char *digits = text_after(line, TITLE);
    if (!digits)
        return error_set(error, "it is not a capture");
    char *end;
    long format = strtol(digits, &end, 10);
    if (*end != '\n' || format < 1)
        return error_set(error, DAMAGED);
    if (format != CAPTURE_FILE_FORMAT)
        return error_set(error,
                         "it has format %ld, and this ktune reads format %d; tune it with the "
                         "version that wrote it, or capture again",
                         format, CAPTURE_FILE_FORMAT);
    *length = (uint64_t)(end + 1 - line);
    return 0;
}

static int read_record(struct capture_file *file, uint64_t file_size, struct error *error)
{
    uint64_t offset = 0;
    struct header header;
    if (read_line(file, &offset, error) < 0 || get(file, offset, &header, sizeof header, error) < 0)
        return -1;
    offset += sizeof header;
    if (header.record_size > file_size)
        return error_set(error, CUT_SHORT);
    struct blob text;
    int result = get_blob(file, offset, header.record_size, &text, error);
    if (result == 0 && header.checksum == head_checksum(&header, text.data))
        file->record = record_parse(text.data);
    blob_clear(&text);
    if (!file->record)
        return result < 0 ? -1 : error_set(error, DAMAGED);
    cache_entry_read(&file->entry, json_object_get(file->record));
    file->image_size = header.image_size;
    file->memory_offset = offset + header.record_size + header.image_size;
    file->memory_size = header.memory_size;
    return 0;
}

int capture_file_open(struct capture_file *file, const char *path, struct error *error)
{
    *file = (struct capture_file){.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct stat status;
    if (file->descriptor < 0 || fstat(file->descriptor, &status) < 0)
        return fail(error);
    if (!S_ISREG(status.st_mode))
        return error_set(error, "it is not a capture");
    uint64_t size = (uint64_t)status.st_size;
    if (read_record(file, size, error) < 0)
        return -1;
    uint64_t whole = file->memory_offset + file->memory_size + sizeof(uint64_t);
    if (file->image_size > size || file->memory_size > size || whole > size)
        return error_set(error, CUT_SHORT);
    return whole < size ? error_set(error, DAMAGED) : 0;
}

static int get_piece(void *argument, uint64_t offset, void *bytes, size_t size, struct error *error)
{
    const struct capture_file *file = argument;
    return get(file, file->memory_offset + offset, bytes, size, error);
}

int capture_file_read_memory(const struct capture_file *file, struct memory_transfer sink,
                             struct error *error)
{
    return relay(file->memory_size, (struct memory_transfer){get_piece, (void *)file}, sink, error);
}

static int hash_piece(void *argument, uint64_t offset, void *bytes, size_t size,
                      struct error *error)
{
    (void)offset;
    (void)error;
    uint64_t *checksum = argument;
    *checksum = hash_bytes(*checksum, bytes, size);
    return 0;
}

int capture_file_verify(struct capture_file *file, struct error *error)
{
    uint64_t stated;
    if (get(file, file->memory_offset + file->memory_size, &stated, sizeof stated, error) < 0 ||
        get_blob(file, file->memory_offset - file->image_size, file->image_size, &file->image,
                 error) < 0)
        return -1;
    uint64_t checksum = hash_bytes(0, file->image.data, file->image.size);
    if (capture_file_read_memory(file, (struct memory_transfer){hash_piece, &checksum}, error) < 0)
        return -1;
    return checksum == stated ? 0 : error_set(error, DAMAGED);
}

void capture_file_close(struct capture_file *file)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
    cache_entry_clear(&file->entry);
    json_object_put(file->record);
    blob_clear(&file->image);
    *file = (struct capture_file){.descriptor = -1};
}

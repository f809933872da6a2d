/* The input is a capture's file. It is read as it is, and again with its checksums put right. */
#include "policy/base/hash.h"
#include "preload/capture/capture_file.h"
#include "tests/fuzz/support/fuzz.h"

#include <stdlib.h>
#include <string.h>

#define NAME "fuzzed.capture"

enum word {
    RECORD_SIZE,
    IMAGE_SIZE,
    MEMORY_SIZE,
    CHECKSUM,
    WORD_COUNT,
};

static int compare_piece(void *expected, uint64_t offset, void *bytes, size_t size,
                         struct error *error)
{
    (void)error;
    fuzz_assert(memcmp((const char *)expected + offset, bytes, size) == 0);
    return 0;
}

static void check_parts(const struct capture_file *file, struct blob input)
{
    struct error error = {0};
    fuzz_assert(file->memory_size <= input.size && file->image.size <= file->memory_offset);
    fuzz_assert(file->memory_offset == input.size - sizeof(uint64_t) - file->memory_size);
    char *memory = input.data + file->memory_offset;
    fuzz_assert(memcmp(memory - file->image.size, file->image.data, file->image.size) == 0);
    fuzz_assert(capture_file_read_memory(file, (struct memory_transfer){compare_piece, memory},
                                         &error) == 0);
}

static void read_file(struct blob input)
{
    char *path = fuzz_path(NAME);
    struct capture_file file;
    struct error error = {0};
    fuzz_write(NAME, input);
    if (capture_file_open(&file, path, &error) == 0 && capture_file_verify(&file, &error) == 0)
        check_parts(&file, input);
    else
        fuzz_assert(error.message);
    capture_file_close(&file);
    error_clear(&error);
    free(path);
}

/* Null where the input ends too soon. */
static char *take(struct blob *rest, uint64_t size)
{
    if (size > rest->size)
        return NULL;
    *rest = (struct blob){rest->data + size, rest->size - size};
    return rest->data - size;
}

/* Leaves the sizes as they are, however wrong. */
static void seal(struct blob rest)
{
    uint64_t words[WORD_COUNT];
    char *header = take(&rest, strcspn(rest.data, "\n") + 1) ? take(&rest, sizeof words) : NULL;
    if (!header)
        return;
    memcpy(words, header, sizeof words);
    const char *record = take(&rest, words[RECORD_SIZE]);
    if (!record)
        return;
    words[CHECKSUM] =
        hash_bytes(hash_bytes(0, words, CHECKSUM * sizeof *words), record, words[RECORD_SIZE]);
    memcpy(header, words, sizeof words);

    const char *image = take(&rest, words[IMAGE_SIZE]);
    const char *memory = take(&rest, words[MEMORY_SIZE]);
    char *last = take(&rest, sizeof(uint64_t));
    if (!image || !memory || !last)
        return;
    uint64_t checksum = hash_bytes(0, image, words[IMAGE_SIZE]);
    if (words[MEMORY_SIZE])
        checksum = hash_bytes(checksum, memory, words[MEMORY_SIZE]);
    memcpy(last, &checksum, sizeof checksum);
}

void fuzz_one(struct blob input)
{
    read_file(input);
    seal(input);
    read_file(input);
}

#include "preload/cli/init/read_kernel.h"

#include "policy/base/hash.h"
#include "preload/common/journal_format.h"
#include "preload/fatbin/find_ptx.h"

#include <errno.h>
#include <stdio.h>

/* The file is the application's, and may have been rebuilt since it was loaded. */
static int read_part(const char *path, json_object *group, struct blob *image, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set(error, "its code cannot be read from %s: %s", path, strerror(errno));
    bool is_same = blob_fill(image, NULL, (size_t)record_integer(group, JOURNAL_IMAGE_SIZE)) == 0 &&
                   fseeko(file, record_integer(group, JOURNAL_IMAGE_OFFSET), SEEK_SET) == 0 &&
                   fread(image->data, 1, image->size, file) == image->size &&
                   hash_bytes(0, image->data, image->size) == record_hash(group, "code");
    fclose(file);
    if (!image->data)
        return error_no_memory(error);
    return is_same ? 0 : error_set(error, "%s no longer holds the code that ran", path);
}

static int read_image(json_object *group, struct blob *image, struct error *error)
{
    const char *path = record_text(group, JOURNAL_IMAGE_FILE);
    int cause = (int)record_integer(group, JOURNAL_IMAGE_ERRNO);
    if (cause)
        return error_set(error, "its code could not be saved: %s; set TMPDIR to a folder with room",
                         strerror(cause));
    if (!path)
        return error_set(error, "ktune did not see its code being loaded");
    if (record_integer(group, JOURNAL_IMAGE_SIZE))
        return read_part(path, group, image, error);
    if (file_read(path, image) < 0)
        return error_set(error, "its code cannot be read from %s: %s", path, strerror(errno));
    return 0;
}

struct ptx_kernel *read_kernel(json_object *group, struct error *error)
{
    const char *symbol = record_text_or(group, "symbol", "");
    unsigned architecture = (unsigned)record_integer(group, JOURNAL_ARCHITECTURE);
    struct blob image = {0};
    struct found_ptx found = {0};
    struct ptx_kernel *kernel = NULL;
    if (read_image(group, &image, error) == 0 &&
        find_ptx(&image, symbol, architecture, &found, error) == 0 &&
        !(kernel = ptx_kernel_new(found.texts, found.text_count, symbol, error)))
        error_format(error, "its PTX cannot be translated: %s", error_text(error));
    found_ptx_clear(&found);
    blob_clear(&image);
    return kernel;
}

#include "preload/library/profile/export_image.h"

#include "policy/base/hash.h"
#include "preload/common/journal_format.h"
#include "preload/common/options.h"

#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* A copy outlasts a program that is deleted after its run, but a framework's images add up to
 * gigabytes. Larger ones are read from their own files where they can be. */
#define MOST_COPIED_BYTES ((size_t)1 << 20)

struct file_search {
    const struct blob *bytes;
    const char *name;
    uint64_t offset;
};

static int find_in_object(struct dl_phdr_info *object, size_t info_size, void *argument)
{
    (void)info_size;
    struct file_search *search = argument;
    uintptr_t address = (uintptr_t)search->bytes->data;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && address >= start &&
            address + search->bytes->size <= start + segment->p_filesz) {
            search->name = *object->dlpi_name ? object->dlpi_name : "/proc/self/exe";
            search->offset = segment->p_offset + (address - start);
            return true;
        }
    }
    return false;
}

static bool refer_to_file(json_object *group, const struct blob *bytes)
{
    struct file_search search = {.bytes = bytes};
    char *path = dl_iterate_phdr(find_in_object, &search) ? realpath(search.name, NULL) : NULL;
    if (!path)
        return false;
    record_put_text(group, JOURNAL_IMAGE_FILE, path);
    record_put_integer(group, JOURNAL_IMAGE_OFFSET, (int64_t)search.offset);
    record_put_integer(group, JOURNAL_IMAGE_SIZE, (int64_t)bytes->size);
    free(path);
    return true;
}

/* The application and the profile need the disk too, so a copy takes at most half of what is free.
 */
static int copy(const char *path, const struct blob *bytes)
{
    struct statvfs disk;
    if (statvfs(options_get()->journal, &disk) == 0 && disk.f_blocks &&
        bytes->size > disk.f_bavail * disk.f_frsize / 2) {
        errno = ENOSPC;
        return -1;
    }
    return file_publish(path, 0600, "", bytes->data, bytes->size);
}

void export_image(json_object *group, struct module *module)
{
    const struct blob *bytes = image_bytes(&module->image);
    if (!bytes || (bytes->size > MOST_COPIED_BYTES && refer_to_file(group, bytes)))
        return;
    char *path =
        text_format("%s/" HASH_FORMAT JOURNAL_IMAGE, options_get()->journal, module_code(module));
    if (path && (access(path, F_OK) == 0 || copy(path, bytes) == 0))
        record_put_text(group, JOURNAL_IMAGE_FILE, path);
    else
        record_put_integer(group, JOURNAL_IMAGE_ERRNO, errno);
    free(path);
}

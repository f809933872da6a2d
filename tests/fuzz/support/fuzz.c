#include "tests/fuzz/support/fuzz.h"

#include "policy/base/text.h"
#include "tests/fuzz/support/fence.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char *folder;

void fuzz_fail(const char *file, int line, const char *buffer)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, buffer);
    abort();
}

struct blob fuzz_split(struct blob *input)
{
    char *mark = memchr(input->data, '\f', input->size);
    struct blob part = {input->data, mark ? (size_t)(mark - input->data) : input->size};
    size_t taken = part.size + (mark != NULL);
    part.data[part.size] = '\0';
    *input = (struct blob){input->data + taken, input->size - taken};
    return part;
}

char *fuzz_path(const char *name)
{
    char *path = text_path(folder, name);
    fuzz_assert(path);
    return path;
}

/* Truncating to nothing first would make some file systems flush each version to the disk. */
void fuzz_write(const char *name, struct blob contents)
{
    char *path = fuzz_path(name);
    if (access(path, F_OK) < 0) {
        char *slash = strrchr(path, '/');
        *slash = '\0';
        fuzz_assert(file_make_directories(path, S_IRWXU) == 0);
        *slash = '/';
    }
    int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    fuzz_assert(descriptor >= 0 && file_write(descriptor, contents.data, contents.size) == 0);
    fuzz_assert(ftruncate(descriptor, (off_t)contents.size) == 0 && close(descriptor) == 0);
    free(path);
}

void fuzz_write_text(const char *name, const char *text)
{
    fuzz_write(name, (struct blob){(char *)text, strlen(text)});
}

/* libFuzzer often ends without running exit handlers, so whoever sets TMPDIR removes the folder. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    const char *parent = getenv("TMPDIR");
    char *name = text_path(parent && *parent ? parent : "/tmp", "ktune-fuzz-XXXXXX");
    char *outer = name && mkdtemp(name) ? realpath(name, NULL) : NULL;
    fuzz_assert(outer && (folder = text_path(outer, "inside")));
    fuzz_assert(mkdir(folder, S_IRWXU) == 0);
    fence_check(folder);
    free(outer);
    free(name);

    char *cache = fuzz_path("cache");
    fuzz_assert(setenv("KTUNE_CACHE_DIR", cache, 1) == 0 && setenv("KTUNE_LOG", "error", 1) == 0);
    free(cache);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct blob input;
    fuzz_assert(blob_fill(&input, data, size) == 0);
    fence_set(folder);
    fuzz_one(input);
    fence_set(NULL);
    blob_clear(&input);
    return 0;
}

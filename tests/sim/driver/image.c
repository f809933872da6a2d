#include "tests/sim/driver/image.h"

#include "tests/sim/beside.h"
#include "tests/sim/driver/program.h"
#include "tests/sim/driver/settings.h"

#include <ctype.h>
#include <fnmatch.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define WRAPPER_MAGIC "\xb1\x43\x62\x46"
#define FATBIN_MAGIC "\x50\xed\x55\xba"

#define TILE_MAGIC "\x7fTileIR"

enum {
    LAST_DRIVER_WITHOUT_TILES = 13000,
};

struct wrapper {
    uint32_t magic, version;
    const char *fatbin;
};

struct fatbin_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t size;
};

struct image {
    const char *bytes;
    size_t size;
};

/* Stops at a zero byte, so it never reads past the end of a short text. */
static bool starts_with(const char *bytes, const char *magic)
{
    return strncmp(bytes, magic, strlen(magic)) == 0;
}

static size_t measure(const char *bytes)
{
    if (starts_with(bytes, FATBIN_MAGIC)) {
        struct fatbin_header header;
        memcpy(&header, bytes, sizeof header);
        return header.header_size + header.size;
    }
    if (starts_with(bytes, ELFMAG)) {
        Elf64_Ehdr header;
        memcpy(&header, bytes, sizeof header);
        return MAX(header.e_shoff + (size_t)header.e_shnum * header.e_shentsize,
                   header.e_phoff + (size_t)header.e_phnum * header.e_phentsize);
    }
    /* In place of Tile IR's bytecode, text that names the kernels follows its magic number. */
    size_t start = starts_with(bytes, TILE_MAGIC) ? sizeof TILE_MAGIC : 0;
    return start + strlen(bytes + start);
}

static bool is_host_object(struct image image)
{
    Elf64_Ehdr header;
    if (image.size < sizeof header || !starts_with(image.bytes, ELFMAG))
        return false;
    memcpy(&header, image.bytes, sizeof header);
    return header.e_machine == EM_X86_64;
}

static bool is_name_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '$';
}

static bool mentions(struct image image, const char *name)
{
    const char *end = image.bytes + image.size;
    size_t length = strlen(name);
    for (const char *hit = image.bytes; (hit = memmem(hit, (size_t)(end - hit), name, length));
         hit++)
        if ((hit == image.bytes || !is_name_byte(hit[-1])) &&
            (hit + length == end || !is_name_byte(hit[length])))
            return true;
    return false;
}

/* 0 unless the image has all of the twin's kernels. Kernels count most, then shared variables. */
static size_t likeness(struct image image, const struct elf_file *twin)
{
    struct sim_program program;
    if (sim_program_load(&program, twin))
        return 0;
    size_t score = program.kernel_count << 16;
    for (size_t i = 0; score && i < program.kernel_count; i++)
        if (!mentions(image, program.kernels[i].name))
            score = 0;
    for (size_t i = 0; score && i < program.variable_count; i++)
        score += mentions(image, program.variables[i].name);
    sim_program_unload(&program);
    return score;
}

static int by_name(const FTSENT **one, const FTSENT **other)
{
    return strcmp((*one)->fts_name, (*other)->fts_name);
}

static CUresult find_twin(struct elf_file *best, struct image image)
{
    char folder[PATH_MAX];
    sim_beside(folder, "twins");
    FTS *walk = fts_open((char *[]){folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    size_t best_score = 0;
    *best = (struct elf_file){0};
    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        struct elf_file twin;
        if (fnmatch("*.so", entry->fts_name, 0) != 0 || !elf_read(&twin, entry->fts_path))
            continue;
        size_t score = likeness(image, &twin);
        free(score > best_score ? best->bytes : twin.bytes);
        if (score > best_score) {
            best_score = score;
            *best = twin;
        }
    }
    if (walk)
        fts_close(walk);
    if (best_score)
        return CUDA_SUCCESS;
    fprintf(stderr,
            "simulated driver: no twin in %s fits an image of %zu bytes; build one from "
            "its source and give nvcc --no-compress\n",
            folder, image.size);
    return CUDA_ERROR_NO_BINARY_FOR_GPU;
}

bool sim_image_is_ptx(const char *bytes)
{
    return !starts_with(bytes, WRAPPER_MAGIC) && !starts_with(bytes, FATBIN_MAGIC) &&
           !starts_with(bytes, ELFMAG) && !starts_with(bytes, TILE_MAGIC);
}

bool sim_image_file_is_ptx(const char *path)
{
    struct elf_file file;
    if (!elf_read(&file, path))
        return false;
    bool is_ptx = sim_image_is_ptx(file.bytes);
    free(file.bytes);
    return is_ptx;
}

static CUresult open_image(struct elf_file *object, struct image image)
{
    if (is_host_object(image))
        return elf_copy(object, image.bytes, image.size) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
    if (starts_with(image.bytes, TILE_MAGIC) &&
        sim_settings()->driver_version <= LAST_DRIVER_WITHOUT_TILES)
        return CUDA_ERROR_INVALID_IMAGE;
    if (sim_image_is_ptx(image.bytes) && !mentions(image, ".version"))
        return CUDA_ERROR_INVALID_IMAGE;
    return find_twin(object, image);
}

CUresult sim_image_from_memory(struct elf_file *object, const void *image)
{
    if (!image)
        return CUDA_ERROR_INVALID_VALUE;
    if (starts_with(image, WRAPPER_MAGIC))
        image = ((const struct wrapper *)image)->fatbin;
    return open_image(object, (struct image){image, measure(image)});
}

CUresult sim_image_from_file(struct elf_file *object, const char *path)
{
    struct elf_file file;
    if (!path)
        return CUDA_ERROR_INVALID_VALUE;
    if (!elf_read(&file, path))
        return CUDA_ERROR_FILE_NOT_FOUND;
    CUresult result = open_image(object, (struct image){file.bytes, file.size});
    free(file.bytes);
    return result;
}

#include "tests/sim/compiler/cache.h"

#include "policy/base/hash.h"
#include "tests/sim/beside.h"
#include "tests/sim/elf_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

bool cache_name_entry(char entry[PATH_MAX], const char *preprocessed)
{
    struct elf_file text;
    if (!elf_read(&text, preprocessed))
        return false;
    char name[64];
    snprintf(name, sizeof name, "compiled/" HASH_FORMAT, hash_bytes(0, text.bytes, text.size));
    free(text.bytes);
    sim_beside(entry, name);
    return *entry;
}

bool cache_copy(const char *from, const char *to)
{
    char partial[PATH_MAX];
    struct elf_file file;
    if (snprintf(partial, sizeof partial, "%s.%d", to, getpid()) >= PATH_MAX ||
        !elf_read(&file, from))
        return false;
    FILE *out = fopen(partial, "we");
    bool written = out && fwrite(file.bytes, 1, file.size, out) == file.size;
    if (out && fclose(out) != 0)
        written = false;
    free(file.bytes);
    if (written && rename(partial, to) == 0)
        return true;
    unlink(partial);
    return false;
}

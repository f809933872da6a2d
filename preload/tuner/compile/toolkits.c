#include "preload/tuner/compile/toolkits.h"

#include <glob.h>
#include <stdlib.h>

#define ANY_MAJOR 20

void toolkits_find_in(struct text_list *paths, const char *folder, const char *pattern)
{
    char *whole = folder && *folder ? text_format("%s/%s", folder, pattern) : NULL;
    glob_t found = {0};
    if (whole && glob(whole, GLOB_BRACE, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            text_list_add(paths, strdup(found.gl_pathv[i]));
    globfree(&found);
    free(whole);
}

void toolkits_find_along(struct text_list *paths, const char *variable, const char *pattern)
{
    char *folders = strdup(text_or_empty(getenv(variable)));
    for (char *rest = folders; rest;) {
        const char *folder = strsep(&rest, ":");
        if (*folder == '/')
            toolkits_find_in(paths, folder, pattern);
    }
    free(folders);
}

void toolkits_find(struct text_list *paths, const char *pattern)
{
    const char *toolkits[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), getenv("CONDA_PREFIX"),
                              "/usr/local/cuda",   "/usr/local/cuda-*", "/opt/cuda"};
    for (size_t i = 0; i < COUNT_OF(toolkits); i++)
        toolkits_find_in(paths, toolkits[i], pattern);
}

int toolkits_newest_major(int driver_version)
{
    return driver_version ? driver_version / 1000 : ANY_MAJOR;
}

#include "tests/sim/beside.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char folder[PATH_MAX];

/* At load time, since the loader's path may be relative and the process may change directory. */
__attribute__((constructor)) static void find_folder(void)
{
    Dl_info info;
    struct link_map *self = NULL;
    dladdr1(folder, &info, (void **)&self, RTLD_DL_LINKMAP);
    if (realpath(self && self->l_name[0] ? self->l_name : "/proc/self/exe", folder))
        *strrchr(folder, '/') = '\0';
}

void sim_beside(char path[PATH_MAX], const char *name)
{
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
        path[0] = '\0';
}

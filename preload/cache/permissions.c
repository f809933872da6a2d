#include "preload/cache/permissions.h"

#include "preload/common/options.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool permissions_anyone_can_write(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_mode & S_IWOTH;
}

static int check_folder(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISDIR(status.st_mode))
        return 0;
    if (status.st_mode & S_IWOTH)
        return error_set(error,
                         "anyone can put code in %s, so the cache is not used; run chmod o-w on it "
                         "or choose another KTUNE_CACHE_DIR",
                         path);
    if (status.st_uid != geteuid() && status.st_uid != 0 && !options_get()->cache_is_chosen)
        return error_set(error,
                         "%s belongs to another user, so the cache is not used; if you trust them, "
                         "name the cache in KTUNE_CACHE_DIR",
                         path);
    return 0;
}

static int check_inside(const char *folder, const char *name, struct error *error)
{
    char *path = text_path(folder, name);
    int result = path ? check_folder(path, error) : error_no_memory(error);
    free(path);
    return result;
}

/* Each rule has a folder there. */
static int check_decisions(const char *root, struct error *error)
{
    char *folder = text_path(root, "decisions");
    if (!folder)
        return error_no_memory(error);
    int result = check_folder(folder, error);
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; result == 0 && listing && (entry = readdir(listing));)
        if (entry->d_name[0] != '.')
            result = check_inside(folder, entry->d_name, error);
    if (listing)
        closedir(listing);
    free(folder);
    return result;
}

int permissions_check_cache(const char *root, struct error *error)
{
    if (check_folder(root, error) < 0 || check_inside(root, "code", error) < 0 ||
        check_inside(root, "captures", error) < 0)
        return -1;
    return check_decisions(root, error);
}

#include "preload/library/texture.h"

#include "preload/common/reach.h"
#include "preload/library/hooks.h"
#include "preload/library/registry.h"
#include "preload/library/runtime.h"

#include <errno.h>

struct texture {
    uint64_t handle;
    UT_hash_handle hh;
};

/* Under the registry's lock. Contexts and both kinds of object use the same few numbers again and
 * again, so a handle stays when one of its objects ends. */
static struct texture *textures;
static bool is_incomplete;

static bool is_known(uint64_t handle)
{
    struct texture *found;
    HASH_FIND(hh, textures, &handle, sizeof handle, found);
    return found;
}

static bool add(uint64_t handle)
{
    struct texture *texture = malloc(sizeof *texture);
    if (!texture)
        return false;
    texture->handle = handle;
    HASH_ADD(hh, textures, handle, sizeof handle, texture);
    if (texture->hh.tbl)
        return true;
    free(texture);
    return false;
}

static CUresult note(CUresult result, const unsigned long long *handle)
{
    if (result != CUDA_SUCCESS || !runtime_start() || !runtime.policy)
        return result;
    int saved_errno = errno;
    registry_lock();
    is_incomplete |= !is_known(*handle) && !add(*handle);
    registry_unlock();
    errno = saved_errno;
    return result;
}

CUresult hook_texture_create(CUtexObject *texture, const CUDA_RESOURCE_DESC *resource,
                             const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view)
{
    return note(HOOKS_FORWARD(texture_create, texture, resource, sampling, view), texture);
}

CUresult hook_surface_create(CUsurfObject *surface, const CUDA_RESOURCE_DESC *resource)
{
    return note(HOOKS_FORWARD(surface_create, surface, resource), surface);
}

static bool may_be_handle(uint64_t word)
{
    registry_lock();
    bool found = word && (is_incomplete || is_known(word));
    registry_unlock();
    return found;
}

int texture_check(const struct capture *capture, const struct signature *signature,
                  struct error *error)
{
    struct undeclared_word word = {0};
    while (reach_next_undeclared(capture, signature, &word))
        if (may_be_handle(word.value))
            return error_set(error,
                             "parameter %zu holds the handle of a texture or surface object, which "
                             "trials cannot use; have the kernel take a pointer instead, or if "
                             "that is only a number, declare it as an integer in `args`",
                             word.parameter + 1);
    return 0;
}

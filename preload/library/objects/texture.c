#include "preload/library/objects/texture.h"

#include "policy/base/hash_table.h"
#include "preload/capture/buffers.h"
#include "preload/library/core/object_lock.h"

#include <errno.h>
#include <stdlib.h>

struct texture {
    uint64_t handle;
    UT_hash_handle hh;
};

/* Under the object lock. Contexts and both kinds of object use the same few numbers again and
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

void texture_note(uint64_t handle)
{
    int saved_errno = errno;
    object_lock();
    is_incomplete |= !is_known(handle) && !add(handle);
    object_unlock();
    errno = saved_errno;
}

static bool may_be_handle(uint64_t word)
{
    object_lock();
    bool found = word && (is_incomplete || is_known(word));
    object_unlock();
    return found;
}

int texture_check(const struct capture *capture, const struct signature *signature,
                  struct error *error)
{
    struct undeclared_word word = {0};
    while (buffers_next_undeclared(capture, signature, &word))
        if (may_be_handle(word.value))
            return error_set(error,
                             "parameter %zu holds the handle of a texture or surface object, which "
                             "trials cannot use; have the kernel take a pointer instead, or if "
                             "that is only a number, declare it as an integer in `args`",
                             word.parameter + 1);
    return 0;
}

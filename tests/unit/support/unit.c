#include "tests/unit/support/unit.h"

#include "policy/base/file.h"
#include "policy/base/text.h"

#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define OPEN_FOLDERS 16

static struct deferred {
    void (*release)(void *);
    void *object;
    struct deferred *next;
} * deferred;

static const char *folder;

int unit_set_up(void **state)
{
    (void)state;
    const char *parent = getenv("TMPDIR");
    char *name = text_path(parent && *parent ? parent : "/tmp", "ktune-unit-XXXXXX");
    assert_non_null(mkdtemp(unit_defer(free, name)));
    folder = unit_keep(realpath(name, NULL));
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

int unit_tear_down(void **state)
{
    (void)state;
    int result = nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    while (deferred) {
        struct deferred *entry = deferred;
        deferred = entry->next;
        entry->release(entry->object);
        free(entry);
    }
    return result;
}

void *unit_defer(void (*release)(void *), void *object)
{
    struct deferred *entry = object ? malloc(sizeof *entry) : NULL;
    if (!entry)
        unit_fail("got a null pointer");
    *entry = (struct deferred){release, object, deferred};
    deferred = entry;
    return object;
}

void unit_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    fail();
    abort();
}

void unit_assert_contains(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        unit_fail("expected \"%s\" in \"%s\"", part, text ? text : "(null)");
}

const char *unit_keep(char *text)
{
    return unit_defer(free, text);
}

const char *unit_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return unit_keep(length < 0 ? NULL : text);
}

const char *unit_replace(const char *text, const char *old, const char *new)
{
    struct text_builder result = {0};
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old))
        text_append_format(&result, "%.*s%s", (int)(found - text), text, new);
    text_append_format(&result, "%s", text);
    return unit_keep(text_finish(&result));
}

const char *unit_join(const struct text_list *list, const char *before, const char *after)
{
    const char *text = "";
    for (size_t i = 0; i < list->count; i++)
        text = unit_format("%s%s%s%s", text, before, list->items[i], after);
    return text;
}

const char *unit_repeat(const char *piece, size_t count)
{
    struct text_builder result = {0};
    for (size_t number = 1; number <= count; number++) {
        for (const char *c = piece; *c; c++) {
            if (*c == '#')
                text_append_format(&result, "%zu", number);
            else
                text_append(&result, c, 1);
        }
    }
    return unit_keep(text_finish(&result));
}

const char *unit_folder(void)
{
    return folder;
}

const char *unit_path(const char *name)
{
    return unit_keep(text_path(folder, name));
}

const char *unit_write_bytes(const char *name, const void *bytes, size_t size)
{
    const char *path = unit_path(name);
    const char *parent = unit_format("%.*s", (int)(strrchr(path, '/') - path), path);
    assert_int_equal(file_make_directories(parent, S_IRWXU), 0);
    assert_int_equal(file_publish(path, S_IRUSR | S_IWUSR, "", bytes, size), 0);
    return path;
}

const char *unit_write(const char *name, const char *text)
{
    return unit_write_bytes(name, text, strlen(text));
}

const char *unit_read(const char *path)
{
    struct blob contents;
    if (file_read(path, &contents) < 0)
        unit_fail("cannot read %s", path);
    return unit_keep(contents.data);
}

struct blob unit_image(const char *name)
{
    char *program = unit_defer(free, realpath("/proc/self/exe", NULL));
    struct blob image;
    assert_int_equal(file_read(unit_format("%s/../images/%s", dirname(program), name), &image), 0);
    unit_defer(free, image.data);
    return image;
}

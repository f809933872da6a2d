#include "preload/cache/source_files.h"

#include "policy/base/file.h"
#include "policy/base/hash.h"
#include "preload/cache/macro_include.h"

#include <stdlib.h>
#include <unistd.h>

#define BLANKS " \t"

struct scan {
    struct source_files *files;
    const struct text_list *directories;
    /* For each #include of a macro, what follows the word, and the directory of its file. */
    struct text_list operands;
    struct text_list operand_directories;
    bool failed;
};

static void note_include(struct source_files *files, const char *name, const char *path)
{
    text_list_add(&files->include_names, strdup(name));
    text_list_add(&files->include_paths, strdup(path));
}

/* Adds a file that exists to those still to be read, unless it is among them. */
static bool add_file(struct source_files *files, const char *directory, const char *name)
{
    char *path = text_path(directory, name);
    char *real = path ? realpath(path, NULL) : NULL;
    bool exists = real != NULL;
    files->paths.failed |= !path;
    /* A link's own directory is where the compiler looks for its neighbours. */
    if (real && !text_list_has(&files->paths, real)) {
        if (strcmp(real, path) != 0 && readlink(path, (char[1]){0}, 1) > 0)
            text_list_add(&files->paths, strdup(path));
        text_list_add(&files->paths, strdup(real));
    }
    if (real)
        note_include(files, name, text_list_has(&files->paths, path) ? path : real);
    free(real);
    free(path);
    return exists;
}

void source_files_add(struct source_files *files, const char *path)
{
    add_file(files, "/", path);
}

/* `beside` is null for a name in angle brackets. */
static void add_header(const struct scan *scan, const char *beside, const char *name,
                       bool adds_hidden)
{
    bool found = (beside || *name == '/') && add_file(scan->files, beside ? beside : "/", name);
    for (size_t i = 0; (adds_hidden || !found) && i < scan->directories->count; i++)
        found |= add_file(scan->files, scan->directories->items[i], name);
    if (!found)
        note_include(scan->files, name, "");
}

static void join_continued_lines(struct blob *text)
{
    char *to = text->data;
    for (const char *from = text->data; *from;) {
        const char *end = *from == '\\' ? from + 1 + strspn(from + 1, BLANKS "\r") : from;
        if (end > from && *end == '\n')
            from = end + 1;
        else
            *to++ = *from++;
    }
    *to = '\0';
}

static const char *skip_blanks_and_comments(const char *at)
{
    for (const char *end;; at = end + 2) {
        at += strspn(at, BLANKS);
        if (!text_after(at, "/*") || !(end = strstr(at + 2, "*/")))
            return at;
    }
}

/* The rest of the line, without comments. */
static char *copy_directive(const char *at)
{
    struct text_builder text = {0};
    bool is_quoted = false;
    while (!strchr("\r\n", *at) && (is_quoted || !text_after(at, "//"))) {
        const char *next = is_quoted ? at : skip_blanks_and_comments(at);
        is_quoted ^= *at == '"';
        text_append(&text, next > at ? " " : at, 1);
        at = next > at ? next : at + 1;
    }
    return text_finish(&text);
}

/* Only blanks, a comment or a byte-order mark may stand before a directive. */
static bool may_start_line(const char *text, const char *mark)
{
    while (mark > text && strchr(BLANKS "\f\v", mark[-1]))
        mark--;
    return mark == text || strchr("\r\n\xBF", mark[-1]) ||
           (mark - text >= 2 && text_after(mark - 2, "*/"));
}

/* Within a line, words after #include are prose. */
static void read_include(struct scan *scan, const char *directory, const char *rest,
                         bool starts_line)
{
    const char *after_next = text_after(rest, "_next");
    rest = after_next ? after_next : rest;
    const char *operand = skip_blanks_and_comments(rest);
    if (*operand == '"' || *operand == '<') {
        char *name = strndup(operand + 1, strcspn(operand + 1, "\">\n"));
        if (name)
            add_header(scan, *operand == '"' ? directory : NULL, name, after_next != NULL);
        scan->failed |= !name;
        free(name);
    } else if (operand > rest && starts_line) {
        text_list_add(&scan->operands, copy_directive(operand));
        text_list_add(&scan->operand_directories, strdup(directory));
    }
}

/* A directive in a comment or a string counts too, which can only add files. */
static void read_file(struct scan *scan, const char *path)
{
    struct blob text;
    if (file_read(path, &text) < 0)
        return;
    scan->files->hash = hash_bytes(scan->files->hash, text.data, text.size);
    join_continued_lines(&text);
    char *directory = strndup(path, (size_t)(strrchr(path, '/') - path));
    scan->failed |= !directory;
    for (const char *mark = text.data; directory && (mark = strchr(mark, '#')); mark++) {
        const char *word = skip_blanks_and_comments(mark + 1);
        const char *rest;
        if ((rest = text_after(word, "include")))
            read_include(scan, directory, rest, may_start_line(text.data, mark));
        else if ((rest = text_after(word, "define")))
            text_list_add(&scan->files->definitions,
                          copy_directive(skip_blanks_and_comments(rest)));
    }
    free(directory);
    blob_clear(&text);
}

/* The macro may give quotes or angle brackets, so a header beside the file hides no other. */
static void add_macro_headers(struct scan *scan, const char *operand, const char *beside)
{
    struct text_list directories = {0};
    struct text_list names = {0};
    text_list_add(&directories, strdup(beside));
    for (size_t i = 0; i < scan->directories->count; i++)
        text_list_add(&directories, strdup(scan->directories->items[i]));
    macro_include_list_names(operand, &scan->files->definitions, &directories, &names);
    for (size_t i = 0; i < names.count; i++)
        add_header(scan, beside, names.items[i], true);
    scan->failed |= directories.failed || names.failed;
    text_list_clear(&directories);
    text_list_clear(&names);
}

int source_files_follow_includes(struct source_files *files, const struct text_list *directories)
{
    struct scan scan = {files, directories, .failed = false};
    /* A header that a macro names may define further macros. */
    for (size_t done = 0; done < files->paths.count && !scan.failed;) {
        while (done < files->paths.count)
            read_file(&scan, files->paths.items[done++]);
        scan.failed |= scan.operands.failed || scan.operand_directories.failed;
        for (size_t i = 0; i < scan.operands.count && !scan.failed; i++)
            add_macro_headers(&scan, scan.operands.items[i], scan.operand_directories.items[i]);
    }
    text_list_clear(&scan.operands);
    text_list_clear(&scan.operand_directories);
    bool failed = scan.failed || files->definitions.failed || files->paths.failed ||
                  files->include_names.failed || files->include_paths.failed;
    return failed ? -1 : 0;
}

void source_files_clear(struct source_files *files)
{
    text_list_clear(&files->definitions);
    text_list_clear(&files->paths);
    text_list_clear(&files->include_names);
    text_list_clear(&files->include_paths);
}

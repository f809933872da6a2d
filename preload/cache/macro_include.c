#include "preload/cache/macro_include.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#define DIGITS "0123456789"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_$" DIGITS

/* A larger file is data that happens to have a fitting name. */
#define MAX_HEADER_BYTES (16 << 20)

/* Takes the text over. */
static void add_once(struct text_list *list, char *text)
{
    if (text && text_list_has(list, text))
        free(text);
    else
        text_list_add(list, text);
}

static size_t token_length(const char *text)
{
    size_t length = strspn(text, *text == '.' ? "." : WORD_CHARACTERS);
    return length ? length : 1;
}

static void split(const char *text, const struct text_list *left_out, struct text_list *tokens,
                  struct text_list *strings)
{
    for (size_t length; *text; text += length) {
        const char *closing = *text == '"' ? strchr(text + 1, '"') : NULL;
        length = closing ? (size_t)(closing + 1 - text) : token_length(text);
        char *token = closing ? strndup(text + 1, length - 2) : strndup(text, length);
        if (token && !closing && text_list_has(left_out, token))
            free(token);
        else
            add_once(closing ? strings : tokens, token);
    }
}

/* A macro's parameters stand for tokens that come from elsewhere. */
static void split_definition(const char *definition, struct text_list *tokens,
                             struct text_list *strings)
{
    struct text_list parameters = {0};
    const char *body = definition + strspn(definition, WORD_CHARACTERS);
    const char *end = *body == '(' ? strchr(body, ')') : NULL;
    for (; end && body <= end; body += token_length(body))
        if (strspn(body, WORD_CHARACTERS))
            text_list_add(&parameters, strndup(body, token_length(body)));
    split(body, &parameters, tokens, strings);
    text_list_clear(&parameters);
}

/* Numbers may come from the launch or the compiler, so any digit will do. */
static bool is_made_of(const char *name, size_t length, const struct text_list *tokens)
{
    bool ends_token[NAME_MAX + 1] = {true};
    if (length > NAME_MAX || strspn(name, DIGITS) >= length)
        return false;
    for (size_t at = 0; at < length; at++) {
        ends_token[at + 1] |= ends_token[at] && strchr(DIGITS, name[at]);
        for (size_t i = 0; ends_token[at] && i < tokens->count; i++) {
            if (*tokens->items[i] != name[at])
                continue;
            size_t end = at + strlen(tokens->items[i]);
            if (end <= length && text_after(name + at, tokens->items[i]))
                ends_token[end] = true;
        }
    }
    return ends_token[length];
}

/* A macro's name may itself be joined from tokens. */
static void follow_macros(const struct text_list *definitions, struct text_list *tokens,
                          struct text_list *strings)
{
    for (size_t known = 0; known < tokens->count;) {
        known = tokens->count;
        for (size_t i = 0; i < definitions->count; i++) {
            const char *definition = definitions->items[i];
            if (is_made_of(definition, strspn(definition, WORD_CHARACTERS), tokens))
                split_definition(definition, tokens, strings);
        }
    }
}

struct walk {
    const char *root;
    const struct text_list *tokens;
    struct text_list prefixes; /* Of the names: one for each directory that is to be listed. */
    struct text_list visited;  /* Those directories, without links. */
    struct text_list *names;
};

static void visit_entry(struct walk *walk, const char *prefix, const char *entry)
{
    if (*entry == '.' && !entry[strspn(entry, ".")]
            ? !text_list_has(walk->tokens, entry)
            : !is_made_of(entry, strlen(entry), walk->tokens))
        return;
    char *name = text_format("%s%s", prefix, entry);
    char *path = name ? text_path(walk->root, name) : NULL;
    char *real = path ? realpath(path, NULL) : NULL;
    struct stat status = {0};
    walk->names->failed |= !path;
    if (real && stat(real, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_size <= MAX_HEADER_BYTES) {
        add_once(walk->names, strdup(name));
    } else if (real && S_ISDIR(status.st_mode) && text_list_has(walk->tokens, "/") &&
               strcmp(entry, ".") != 0 && !text_list_has(&walk->visited, real)) {
        text_list_add(&walk->visited, strdup(real));
        text_list_add(&walk->prefixes, text_format("%s/", name));
    }
    free(real);
    free(path);
    free(name);
}

static void add_joined_names(const char *root, const char *prefix, const struct text_list *tokens,
                             struct text_list *names)
{
    struct walk walk = {root, tokens, .names = names};
    text_list_add(&walk.prefixes, strdup(prefix));
    for (size_t i = 0; i < walk.prefixes.count; i++) {
        char *path = text_path(root, walk.prefixes.items[i]);
        struct dirent **entries = NULL;
        int count = path ? scandir(path, &entries, NULL, versionsort) : 0;
        names->failed |= !path;
        for (int j = 0; j < count; j++) {
            visit_entry(&walk, walk.prefixes.items[i], entries[j]->d_name);
            free(entries[j]);
        }
        free(entries);
        free(path);
    }
    names->failed |= walk.prefixes.failed || walk.visited.failed;
    text_list_clear(&walk.prefixes);
    text_list_clear(&walk.visited);
}

void macro_include_list_names(const char *operand, const struct text_list *definitions,
                              const struct text_list *directories, struct text_list *names)
{
    struct text_list tokens = {0};
    split(operand, &(struct text_list){0}, &tokens, names);
    follow_macros(definitions, &tokens, names);
    for (size_t i = 0; i < directories->count; i++)
        add_joined_names(directories->items[i], "", &tokens, names);
    if (text_list_has(&tokens, "/"))
        add_joined_names("/", "/", &tokens, names);
    names->failed |= tokens.failed;
    text_list_clear(&tokens);
}

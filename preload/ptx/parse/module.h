/* Where each function and variable of a program's texts is declared, and variables' declarations.
 */
#ifndef KTUNE_PTX_PARSE_MODULE_H
#define KTUNE_PTX_PARSE_MODULE_H

#include "policy/base/name_table.h"
#include "preload/ptx/code.h"
#include "preload/ptx/parse/scanner.h"

struct ptx_declaration {
    struct ptx_scanner start; /* At `.entry`, `.func` or the variable's space. */
    bool is_defined;
    bool is_visible;
    bool is_weak;
};

struct ptx_module {
    const struct blob *texts;
    size_t text_count;
    struct name_table **declarations; /* For each text. */
    unsigned target;                  /* The first text's. */
};

/* Passes over functions' bodies, so that only those in use must be understood. */
int ptx_module_index(struct ptx_module *module, struct arena *arena, struct error *error);

/* What the name means in one of the texts: its definition in any of them if there is one. Weak
 * definitions all stand for the one that is not weak, or else for the first. */
const struct ptx_declaration *ptx_module_find(const struct ptx_module *module,
                                              const struct blob *text, const char *name,
                                              size_t length);

/* Whether another text gives the name to something that the linker keeps apart. */
bool ptx_module_has_namesake(const struct ptx_module *module, const struct ptx_declaration *own,
                             const char *name, size_t length);

/* Reads from a variable's space up to the mark that ends it. Parameters get PTX_CALL_PARAMETER. */
int ptx_module_read_variable(struct ptx_scanner *scanner, struct arena *arena,
                             struct ptx_symbol *symbol, struct error *error);

#endif

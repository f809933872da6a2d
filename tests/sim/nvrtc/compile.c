#include "tests/sim/beside.h"
#include "tests/sim/nvrtc/options.h"
#include "tests/sim/nvrtc/program.h"
#include "tests/sim/spawn.h"

#include <ftw.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define INCLUDE "#include \""

enum {
    FOLDER_SIZE = 1024,
};

struct workshop {
    char folder[FOLDER_SIZE];
    char source[PATH_MAX], object[PATH_MAX], log[PATH_MAX];
    char headers[PATH_MAX]; /* A rule for make, which names those that g++ has read. */
};

static bool open_workshop(struct workshop *workshop)
{
    const char *temporary = getenv("TMPDIR");
    snprintf(workshop->folder, FOLDER_SIZE, "%s/simulated-nvrtc-XXXXXX",
             temporary && *temporary ? temporary : "/tmp");
    if (!mkdtemp(workshop->folder))
        return false;
    snprintf(workshop->source, PATH_MAX, "%s/.source", workshop->folder);
    snprintf(workshop->object, PATH_MAX, "%s/.object", workshop->folder);
    snprintf(workshop->headers, PATH_MAX, "%s/.headers", workshop->folder);
    snprintf(workshop->log, PATH_MAX, "%s/.log", workshop->folder);
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static const struct named_text *find_included(nvrtcProgram program, const char *text)
{
    const char *name = text + strlen(INCLUDE);
    const struct named_text *header =
        strncmp(text, INCLUDE "/", strlen(INCLUDE "/")) == 0 ? program->headers : NULL;
    while (header && (strncmp(name, header->name, strlen(header->name)) != 0 ||
                      name[strlen(header->name)] != '"'))
        header = header->next;
    return header;
}

/* A header in memory comes before a file, also under an absolute name. */
static void write_text(FILE *out, const struct workshop *workshop, nvrtcProgram program,
                       const char *name, const char *text)
{
    fputs("#line 1 \"", out);
    for (const char *letter = name; *letter; letter++)
        fprintf(out, "\\%03o", (unsigned char)*letter);
    fputs("\"\n", out);
    while (*text) {
        if (find_included(program, text)) {
            fprintf(out, INCLUDE "%s", workshop->folder);
            text += strlen(INCLUDE);
        }
        fputc(*text++, out);
    }
}

static bool write_header(const struct workshop *workshop, nvrtcProgram program,
                         const struct named_text *header)
{
    char path[PATH_MAX];
    /* That would lie outside the folder. g++ finds it from the header that includes it. */
    if (strstr(header->name, "../"))
        return true;
    snprintf(path, sizeof path, "%s/%s", workshop->folder, header->name);
    for (char *slash = path + strlen(workshop->folder); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *out = fopen(path, "we");
    if (out)
        write_text(out, workshop, program, header->name, header->text);
    return out && fclose(out) == 0;
}

static bool write_sources(const struct workshop *workshop, nvrtcProgram program)
{
    for (const struct named_text *header = program->headers; header; header = header->next)
        if (!write_header(workshop, program, header))
            return false;
    FILE *out = fopen(workshop->source, "we");
    if (!out)
        return false;
    write_text(out, workshop, program, program->name, program->source);
    fputs("\n#line 1 \"__nv_name_map\"\n", out);
    int index = 0;
    for (const struct named_text *name = program->expressions; name; name = name->next)
        fprintf(out, "template void sim_note_name<%d, (%s)>();\n", index++, name->name);
    return fclose(out) == 0;
}

static void run_compiler(const struct workshop *workshop, nvrtcProgram program,
                         const struct host_options *options)
{
    char compiler[PATH_MAX], name[PATH_MAX];
    sim_beside(compiler, "compile-kernels");
    snprintf(name, sizeof name, "%s", program->name);
    const char *fixed[] = {compiler,
                           "--cache",
                           workshop->source,
                           workshop->object,
                           "-nostdinc",
                           "-D__CUDACC_RTC__",
                           "-I",
                           workshop->folder,
                           "-iquote",
                           dirname(name),
                           "-MD",
                           "-MF",
                           workshop->headers};
    size_t count = sizeof fixed / sizeof *fixed;
    const char **command = calloc(count + options->count + 1, sizeof *command);
    if (!command)
        return;
    memcpy(command, fixed, sizeof fixed);
    memcpy(command + count, options->words, options->count * sizeof *command);
    sim_spawn(command, workshop->log);
    free(command);
}

/* Tools recognise a missing header by NVRTC's words. */
static void write_log_line(FILE *log, char *line)
{
    static const char *const forms[][2] = {
        {": fatal error: ", ": No such file or directory"},
        {": error: no include path in which to search for ", ""},
    };
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        char *start = strstr(line, forms[i][0]);
        char *end = start ? line + strlen(line) - strlen(forms[i][1]) : NULL;
        if (!start || end < start || strcmp(end, forms[i][1]) != 0)
            continue;
        *start = *end = '\0';
        char *numbers = line + strcspn(line, ":");
        fprintf(log, "%.*s(%ld): catastrophic error: cannot open source file \"%s\"\n",
                (int)(numbers - line), line, strtol(numbers + (*numbers != 0), NULL, 10),
                start + strlen(forms[i][0]));
        return;
    }
    if (*line && !strstr(line, "from <command-line>"))
        fprintf(log, "%s\n", line);
}

static void copy_log(FILE *log, const char *path)
{
    struct elf_file text;
    if (!elf_read(&text, path))
        return;
    for (char *rest = text.bytes; rest;)
        write_log_line(log, strsep(&rest, "\n"));
    free(text.bytes);
}

static bool has_byte_order_mark(const char *path)
{
    char start[sizeof BYTE_ORDER_MARK] = "";
    FILE *file = fopen(path, "re");
    bool has_mark = file && fgets(start, sizeof start, file) && strcmp(start, BYTE_ORDER_MARK) == 0;
    if (file)
        fclose(file);
    return has_mark;
}

/* g++ passes over a mark at the start of a file, and NVRTC does not. */
static bool refuses_a_header(const struct workshop *workshop, FILE *log)
{
    struct elf_file rule;
    if (!elf_read(&rule, workshop->headers))
        return false;
    bool refuses = false;
    for (const char *from = rule.bytes; *from && !refuses; from += strspn(from, " \n")) {
        char path[PATH_MAX];
        size_t length = 0;
        for (; !strchr(" \n", *from) && length < PATH_MAX - 1; from++) {
            from += (*from == '\\' || *from == '$') && from[1];
            path[length++] = *from;
        }
        path[length] = '\0';
        if ((refuses = has_byte_order_mark(path)))
            fprintf(log, "%s(1): error: unrecognized token\n", path);
    }
    free(rule.bytes);
    return refuses;
}

/* The section holds a string "INDEX SYMBOL" for each name expression. */
static void lower_names(nvrtcProgram program)
{
    const Elf64_Shdr *section = elf_find_section(&program->object, ".names");
    for (size_t offset = 0; section && offset < section->sh_size;) {
        char *note = program->object.bytes + section->sh_offset + offset, *symbol;
        offset += strlen(note) + 1;
        struct named_text *expression = program->expressions;
        for (long index = strtol(note, &symbol, 10); expression && index > 0; index--)
            expression = expression->next;
        if (expression && !expression->text)
            expression->text = elf_device_name(symbol + 1);
    }
}

static nvrtcResult build(nvrtcProgram program, const struct host_options *options, FILE *log)
{
    struct workshop workshop;
    if (!open_workshop(&workshop))
        return NVRTC_ERROR_INTERNAL_ERROR;
    nvrtcResult result = NVRTC_ERROR_INTERNAL_ERROR;
    if (write_sources(&workshop, program)) {
        run_compiler(&workshop, program, options);
        copy_log(log, workshop.log);
        bool built = !refuses_a_header(&workshop, log) &&
                     elf_read(&program->object, workshop.object) && elf_is_valid(&program->object);
        result = built ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
    }
    nftw(workshop.folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    if (!result)
        lower_names(program);
    if (result || !options->wants_cubin)
        program->object.size = 0;
    return result;
}

nvrtcResult program_compile(nvrtcProgram program, const char *const *options, int count)
{
    size_t log_size;
    FILE *log = open_memstream(&program->log, &log_size);
    struct host_options host = {.words = calloc(2 * (size_t)count + 1, sizeof *host.words)};
    nvrtcResult result = NVRTC_ERROR_OUT_OF_MEMORY;
    if (log && host.words)
        result = options_translate(&host, options, count, log) ? build(program, &host, log)
                                                               : NVRTC_ERROR_INVALID_OPTION;
    if (log)
        fclose(log);
    free(host.words);
    return result;
}

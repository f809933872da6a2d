/* The exported calls of the simulated NVRTC. */
#pragma GCC visibility push(default)
#include <nvrtc.h>
#pragma GCC visibility pop

#include "tests/sim/nvrtc/program.h"
#include "tests/sim/nvrtc/release.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

nvrtcResult nvrtcVersion(int *major, int *minor)
{
    if (!major || !minor)
        return NVRTC_ERROR_INVALID_INPUT;
    *major = release_version / 1000;
    *minor = release_version % 1000 / 10;
    return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result)
{
#define NAMED(code) [code] = #code
    static const char *const names[] = {
        NAMED(NVRTC_SUCCESS),
        NAMED(NVRTC_ERROR_OUT_OF_MEMORY),
        NAMED(NVRTC_ERROR_INVALID_INPUT),
        NAMED(NVRTC_ERROR_INVALID_PROGRAM),
        NAMED(NVRTC_ERROR_INVALID_OPTION),
        NAMED(NVRTC_ERROR_COMPILATION),
        NAMED(NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION),
        NAMED(NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION),
        NAMED(NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID),
        NAMED(NVRTC_ERROR_INTERNAL_ERROR),
    };
    bool known = result < sizeof names / sizeof *names && names[result];
    return known ? names[result] : "NVRTC_ERROR unknown";
}

nvrtcResult nvrtcGetNumSupportedArchs(int *numArchs)
{
    if (!numArchs)
        return NVRTC_ERROR_INVALID_INPUT;
    *numArchs = release_architecture_count;
    return NVRTC_SUCCESS;
}

static nvrtcResult copy_out(void *out, const void *bytes, size_t size)
{
    if (!out)
        return NVRTC_ERROR_INVALID_INPUT;
    if (size)
        memcpy(out, bytes, size);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *supportedArchs)
{
    return copy_out(supportedArchs, release_architectures,
                    (size_t)release_architecture_count * sizeof(int));
}

static bool add_text(struct named_text **list, const char *name, const char *text)
{
    struct named_text *item = calloc(1, sizeof *item);
    if (!item)
        return false;
    LL_APPEND(*list, item);
    item->name = strdup(name);
    item->text = text ? strdup(text) : NULL;
    return item->name && (item->text || !text);
}

static void free_texts(struct named_text *list)
{
    for (struct named_text *next; list; list = next) {
        next = list->next;
        free(list->name);
        free(list->text);
        free(list);
    }
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *prog, const char *src, const char *name,
                               int numHeaders, const char *const *headers,
                               const char *const *includeNames)
{
    if (!prog)
        return NVRTC_ERROR_INVALID_PROGRAM;
    if (!src || numHeaders < 0 || (numHeaders && (!headers || !includeNames)))
        return NVRTC_ERROR_INVALID_INPUT;
    nvrtcProgram program = *prog = calloc(1, sizeof *program);
    if (!program)
        return NVRTC_ERROR_OUT_OF_MEMORY;
    program->name = strdup(name && *name ? name : "default_program");
    program->source = strdup(src);
    bool complete = program->name && program->source;
    for (int i = 0; complete && i < numHeaders; i++)
        complete = add_text(&program->headers, includeNames[i], headers[i]);
    if (!complete)
        nvrtcDestroyProgram(prog);
    return complete ? NVRTC_SUCCESS : NVRTC_ERROR_OUT_OF_MEMORY;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *prog)
{
    if (!prog || !*prog)
        return NVRTC_ERROR_INVALID_PROGRAM;
    nvrtcProgram program = *prog;
    free_texts(program->headers);
    free_texts(program->expressions);
    free(program->name);
    free(program->source);
    free(program->log);
    free(program->object.bytes);
    free(program);
    *prog = NULL;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcAddNameExpression(nvrtcProgram prog, const char *const name_expression)
{
    if (!prog)
        return NVRTC_ERROR_INVALID_PROGRAM;
    if (!name_expression)
        return NVRTC_ERROR_INVALID_INPUT;
    if (prog->compiled)
        return NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION;
    return add_text(&prog->expressions, name_expression, NULL) ? NVRTC_SUCCESS
                                                               : NVRTC_ERROR_OUT_OF_MEMORY;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char *const *options)
{
    if (!prog)
        return NVRTC_ERROR_INVALID_PROGRAM;
    if (numOptions < 0 || (numOptions && !options))
        return NVRTC_ERROR_INVALID_INPUT;
    free(prog->log);
    free(prog->object.bytes);
    prog->log = NULL;
    prog->object = (struct elf_file){0};
    prog->compiled = true;
    return program_compile(prog, options, numOptions);
}

nvrtcResult nvrtcGetLoweredName(nvrtcProgram prog, const char *const name_expression,
                                const char **lowered_name)
{
    if (!prog)
        return NVRTC_ERROR_INVALID_PROGRAM;
    if (!name_expression || !lowered_name)
        return NVRTC_ERROR_INVALID_INPUT;
    if (!prog->compiled)
        return NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION;
    const struct named_text *expression = prog->expressions;
    while (expression && strcmp(expression->name, name_expression) != 0)
        expression = expression->next;
    *lowered_name = expression ? expression->text : NULL;
    return *lowered_name ? NVRTC_SUCCESS : NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID;
}

static const char *log_of(nvrtcProgram program)
{
    return program->log ? program->log : "";
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t *logSizeRet)
{
    return prog ? copy_out(logSizeRet, &(size_t){strlen(log_of(prog)) + 1}, sizeof(size_t))
                : NVRTC_ERROR_INVALID_PROGRAM;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char *log)
{
    return prog ? copy_out(log, log_of(prog), strlen(log_of(prog)) + 1)
                : NVRTC_ERROR_INVALID_PROGRAM;
}

/* The host build has no PTX. A recompiled kernel with a wait gets an outline in its place, which
 * shows whether it has a non-coherent load. */
static const char *outline_ptx(nvrtcProgram prog)
{
#define OUTLINE(body) ".version 8.0\n.target sm_90\n.entry recompiled()\n{\n" body "}\n"
    if (!strstr(prog->source, "griddepcontrol.wait"))
        return "";
    return strstr(prog->source, "__ldg") || getenv("KTUNE_SIM_NON_COHERENT")
               ? OUTLINE("griddepcontrol.wait;\nld.global.nc.u32 %r1, [%rd1];\n")
               : OUTLINE("griddepcontrol.wait;\n");
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram prog, size_t *ptxSizeRet)
{
    return prog ? copy_out(ptxSizeRet, &(size_t){strlen(outline_ptx(prog)) + 1}, sizeof(size_t))
                : NVRTC_ERROR_INVALID_PROGRAM;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram prog, char *ptx)
{
    return prog ? copy_out(ptx, outline_ptx(prog), strlen(outline_ptx(prog)) + 1)
                : NVRTC_ERROR_INVALID_PROGRAM;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t *cubinSizeRet)
{
    return prog ? copy_out(cubinSizeRet, &prog->object.size, sizeof(size_t))
                : NVRTC_ERROR_INVALID_PROGRAM;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char *cubin)
{
    return prog ? copy_out(cubin, prog->object.bytes, prog->object.size)
                : NVRTC_ERROR_INVALID_PROGRAM;
}

/* The library tells which function the resolver gave by comparing addresses with exported ones. */
#include "preload/cuda/driver.h"
#include "tests/sim/conformance/gpu.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum {
    FIRST_VERSION = 2000,
    VERSION_STEP = 10,
    NAME_SIZE = 64,
};

#define SYMBOL(member, symbol, type, required) symbol,
static const char *const used[] = {DRIVER_FUNCTIONS(SYMBOL)};
static const char *const hooked[] = {DRIVER_HOOKED(SYMBOL)};

static void *resolve(const char *name, int version, cuuint64_t flags)
{
    static PFN_cuGetProcAddress_v11030 with_four;
    static PFN_cuGetProcAddress_v12000 with_five;
    if (!with_four) {
        with_four = gpu_function("cuGetProcAddress");
        with_five = gpu_function("cuGetProcAddress_v2");
    }
    void *by_four = NULL, *by_five = NULL;
    with_four(name, &by_four, version, flags);
    with_five(name, &by_five, version, flags, NULL);
    check_require(EXPECT(by_four == by_five, "%s at version %d is %p or %p, by the resolver's form",
                         name, version, by_four, by_five));
    return by_five;
}

static bool is_hooked(const void *address)
{
    for (size_t i = 0; i < COUNT(hooked); i++)
        if (address == dlsym(gpu.driver, hooked[i]))
            return true;
    return false;
}

static int driver_version(void)
{
    int version;
    REQUIRE(CU(cuDriverGetVersion)(&version));
    return version;
}

/* What the resolver gives for a symbol's name and stream flavour. */
static void *resolve_symbol(const char *symbol, int version)
{
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(symbol, "_"), symbol);
    return resolve(name, version,
                   strstr(symbol, "_ptsz") ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                           : CU_GET_PROC_ADDRESS_LEGACY_STREAM);
}

static void resolver_gives_the_exported_symbols(void)
{
    int newest = driver_version();
    for (size_t i = 0; i < COUNT(used); i++) {
        void *exported = dlsym(gpu.driver, used[i]);
        int version = newest;
        while (version >= FIRST_VERSION && resolve_symbol(used[i], version) != exported)
            version -= VERSION_STEP;
        EXPECT(exported && version >= FIRST_VERSION,
               "%s is exported at %p, which no version resolves to; the newest gives %p", used[i],
               exported, resolve_symbol(used[i], newest));
    }
}

/* An application that was given any other address would pass the library by. */
static void resolver_gives_only_hooked_versions(void)
{
    for (size_t i = 0; i < COUNT(hooked); i++) {
        /* Versions before 3.2 take 32-bit sizes, and no application of today asks for them. */
        for (int version = driver_version(); version >= 3020; version -= VERSION_STEP) {
            void *address = resolve_symbol(hooked[i], version);
            if (address && !EXPECT(is_hooked(address), "%s at version %d is %p, which has no hook",
                                   hooked[i], version, address))
                break;
        }
    }
}

static void resolver_answers_the_runtime(void)
{
    EXPECT_EQUAL(resolve("cuGetProcAddress", 11030, 0), gpu_function("cuGetProcAddress"));
    EXPECT_EQUAL(resolve("cuGetProcAddress", 12000, 0), gpu_function("cuGetProcAddress_v2"));
    EXPECT_EQUAL(resolve("", 12000, 0), NULL);
    EXPECT_EQUAL(resolve("cuNoSuchCall", 12000, 0), NULL);
    EXPECT_EQUAL(resolve("cuFuncGetName", 12000, 0), NULL);
    EXPECT_EQUAL(resolve("cuInit", driver_version() + 1000, 0), NULL);
}

const struct check resolver_checks[] = {
    CHECK(resolver_gives_the_exported_symbols),
    CHECK(resolver_gives_only_hooked_versions),
    CHECK(resolver_answers_the_runtime),
    {0},
};

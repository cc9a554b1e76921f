#include "stacks/demangle.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

#define LONGEST_SYMBOL 1024

typedef char *cxx_fn(const char *symbol, char *buffer, size_t *length, int *status);

/* Loading the C++ library takes longer than all else at the start, so it waits until needed. */
static char *demangle_cxx(const char *symbol)
{
    static cxx_fn *call;
    static bool tried;
    if (!tried) {
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
        *(void **)&call = library ? dlsym(library, "__cxa_demangle") : NULL;
        tried = true;
    }
    int status;
    return call ? call(symbol, NULL, NULL, &status) : NULL;
}

static void cut_parameters(char *name)
{
    char *at = strrchr(name, ')');
    if (!at || strpbrk(at, ":>}")) /* the brackets are part of the name */
        return;
    for (int depth = 0; at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (!depth) {
            *at = '\0';
            return;
        }
    }
}

/* Template arguments are what makes a name long, and its end is what tells most. */
static void cut_template_arguments(char *name)
{
    char *to = name;
    int depth = 0;
    for (const char *from = name; *from; from++) {
        depth -= *from == '>' && depth;
        if (!depth)
            *to++ = *from;
        depth += *from == '<';
    }
    *to = '\0';
}

/* A module's procedure, as gfortran, Intel's compilers and flang write it. */
static bool demangle_fortran(const char *symbol, char *name, size_t size)
{
    const char *module = symbol, *middle = NULL, *procedure = NULL;
    size_t length = strlen(symbol), tail = 0;
    if (text_after(symbol, "__") && (middle = strstr(module += 2, "_MOD_"))) {
        procedure = middle + 5;
    } else if (text_after(symbol, "_QM") && (middle = strchr(module += 3, 'P'))) {
        procedure = middle + 1;
    } else if (symbol[0] != '_' && (middle = strstr(symbol, "_mp_")) && symbol[length - 1] == '_') {
        procedure = middle + 4;
        tail = 1;
    }
    if (!procedure || strlen(procedure) <= tail)
        return false;
    snprintf(name, size, "%.*s::%.*s", (int)(middle - module), module,
             (int)(strlen(procedure) - tail), procedure);
    return true;
}

void demangle(const char *symbol, char *name, size_t size)
{
    static const char *const marks[] = {"@",     ".isra.",     ".constprop.", ".part.",
                                        ".cold", ".lto_priv.", ".llvm.",      ".localalias"};
    char plain[LONGEST_SYMBOL + 1], outlined[32] = "";
    snprintf(plain, sizeof plain, "%s", symbol);
    for (size_t i = 0; i < ARRAY_LENGTH(marks); i++) {
        char *mark = strstr(plain, marks[i]);
        if (mark && mark > plain)
            *mark = '\0';
    }
    /* The body of an OpenMP construct keeps its suffix. */
    char *suffix = text_after(plain, "_Z") ? strstr(plain, "._omp_fn.") : NULL;
    if (suffix) {
        TEXT_COPY(outlined, suffix);
        *suffix = '\0';
    }
    char *cxx = text_after(plain, "_Z") ? demangle_cxx(plain) : NULL;
    if (cxx) {
        cut_parameters(cxx);
        if (strlen(cxx) + strlen(outlined) >= size)
            cut_template_arguments(cxx);
    }
    if (cxx || !demangle_fortran(plain, name, size))
        snprintf(name, size, "%s%s", cxx ? cxx : plain, outlined);
    free(cxx);
}

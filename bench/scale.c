/* How cost grows with the input. Making so many kinds of file is work for Python. */
#include <stdio.h>
#include <unistd.h>

#include "harness.h"

#define PYTHON "/usr/bin/python3"

void bench_scale(struct bench *bench)
{
    if (access(PYTHON, X_OK) < 0) {
        puts("Growth: left out, for want of " PYTHON);
        return;
    }
    const char *script = BENCH_SOURCE_DIR "/scale.py";
    /* The scratch folder is two below the build's. */
    run_printing(bench, (const char *[]){PYTHON, "-B", script, "../..", NULL});
}

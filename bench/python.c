/* What a decorated call costs in Python. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness.h"

#define WRAPPER_WORDS 3

void bench_python(struct bench *bench)
{
    char path[PATH_MAX + 32], extension[PATH_MAX + 64];
    int length = (int)(strlen(bench->jobwatt) - strlen("/bin/jobwatt"));
    snprintf(path, sizeof path, "PYTHONPATH=%.*s/python", length, bench->jobwatt);
    snprintf(extension, sizeof extension, "%s/jobwatt/_marks.abi3.so", strchr(path, '=') + 1);
    if (access(extension, R_OK) < 0 || access("/usr/bin/python3", X_OK) < 0) {
        puts("Python call: left out, for want of the package or of /usr/bin/python3");
        return;
    }
    const char *script = BENCH_SOURCE_DIR "/python_calls.py";
    const char *argv[] = {bench->jobwatt, "run",  "--",       "env", path,
                          "python3",      script, "loop.txt", NULL};
    judge_loop(bench, "Python call / pass-through decorator", argv, 3);
    judge_loop(bench, "The same outside jobwatt run", argv + WRAPPER_WORDS, NAN);
}

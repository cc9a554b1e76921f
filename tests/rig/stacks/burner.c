/* burner ACT SECONDS [ACT SECONDS]...: spends that much CPU time in functions of known names. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static APART void hot(double seconds)
{
    burn(seconds, 1);
}

static APART void cold(double seconds)
{
    burn(seconds, 2);
}

static APART void *in_thread(void *seconds)
{
    hot(*(double *)seconds);
    return NULL;
}

static APART void threads(double seconds)
{
    pthread_t ids[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&ids[i], NULL, in_thread, &seconds);
    for (int i = 0; i < 2; i++)
        pthread_join(ids[i], NULL);
}

static APART void in_child(double seconds)
{
    if (fork() == 0) {
        cold(seconds);
        _exit(0);
    }
    wait(NULL);
}

static APART void plugin(double seconds)
{
    void (*entry)(double);
    void *library = dlopen("./libburner_plugin.so", RTLD_NOW);
    if (!library || !(*(void **)&entry = dlsym(library, "plugin_entry")))
        exit(EXIT_FAILURE);
    entry(seconds);
    dlclose(library);
}

// NOLINTNEXTLINE(misc-no-recursion): that is what it is for
static APART void recurse(double seconds, int depth)
{
    if (depth)
        recurse(seconds, depth - 1);
    else
        hot(seconds);
}

static APART void deep(double seconds)
{
    recurse(seconds, 99);
}

/* More than is copied of a stack. */
static APART void wide(double seconds)
{
    char array[1 << 17];
    __asm__ volatile("" : : "r"(array) : "memory");
    hot(seconds);
}

/* As vectorised code has it: only an expression finds such a frame. */
static APART void aligned(double seconds)
{
    _Alignas(64) char array[64];
    __asm__ volatile("" : : "r"(array), "r"(__builtin_alloca((size_t)seconds + 16)) : "memory");
    hot(seconds);
}

static double handler_seconds;

static APART void on_signal(int number)
{
    (void)number;
    hot(handler_seconds); // NOLINT(bugprone-signal-handler,cert-sig30-c): it only reads a clock
}

static APART void signalled(double seconds)
{
    handler_seconds = seconds;
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
}

static APART void in_kernel(double seconds)
{
    static char bytes[1 << 20];
    int fd = open("/dev/urandom", O_RDONLY);
    for (double end = cpu_seconds() + seconds;
         cpu_seconds() < end && read(fd, bytes, sizeof bytes) > 0;)
        continue;
    close(fd);
}

/* A trampoline like Python 3.12's, named in a perf map by $GENERATED. */
static APART void generated(double seconds)
{
#ifdef __x86_64__
    static const unsigned char code[] = {0x48, 0x83, 0xec, 0x08, 0xff, 0xd7,
                                         0x48, 0x83, 0xc4, 0x08, 0xc3};
#else
    static const unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif
    char path[64],
        *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    __builtin___clear_cache(page, page + sizeof code);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%p 40 py::earlier\nnonsense\n%p %zx %s\n", (void *)page, (void *)page,
            sizeof code, getenv("GENERATED"));
    fclose(map);
    puts(path);
    void (*trampoline)(void (*)(double), double);
    *(void **)&trampoline = page;
    trampoline(hot, seconds);
}

static void rest(double seconds)
{
    usleep((useconds_t)(seconds * 1e6));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*act)(double seconds);
    } acts[] = {{"hot", hot},          {"cold", cold},           {"threads", threads},
                {"child", in_child},   {"plugin", plugin},       {"deep", deep},
                {"wide", wide},        {"aligned", aligned},     {"signal", signalled},
                {"kernel", in_kernel}, {"generated", generated}, {"rest", rest}};
    for (int i = 1; i + 1 < argc; i += 2) {
        for (size_t k = 0; k < sizeof acts / sizeof acts[0]; k++) {
            if (strcmp(argv[i], acts[k].name) == 0)
                acts[k].act(strtod(argv[i + 1], NULL));
        }
    }
    return 0;
}

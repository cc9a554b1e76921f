/*
 * Work of a known size, as words in turn: "faults PAGES", "write FILE MIB", "read FILE MIB" (a call
 * for each MiB), "spin SECONDS" of user time, "naps COUNT", and "hold", which prints a line and
 * waits for one.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static char block[1 << 20];

static int fault(size_t pages)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    volatile char *memory =
        mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return -1;
    madvise((void *)memory, pages * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        memory[i * page] = 1;
    return munmap((void *)memory, pages * page);
}

static int transfer(const char *path, long mib, int writes)
{
    int fd = open(path, writes ? O_WRONLY | O_CREAT : O_RDONLY, 0666);
    while (mib-- > 0) {
        if ((writes ? write(fd, block, sizeof block) : read(fd, block, sizeof block)) !=
            sizeof block)
            return -1;
    }
    return close(fd);
}

static int spin(double seconds)
{
    for (clock_t end = clock() + (clock_t)(seconds * CLOCKS_PER_SEC); clock() < end;) {
        for (volatile int i = 0; i < 1000000; i++)
            continue;
    }
    return 0;
}

static int nap(long count)
{
    while (count-- > 0)
        usleep(100);
    return 0;
}

static int hold(void)
{
    char byte;
    return write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &byte, 1) >= 0 ? 0 : -1;
}

int main(int argc, char **argv)
{
    int rc = 0;
    for (int i = 1; rc == 0 && i < argc; i++) {
        const char *word = argv[i];
        if (strcmp(word, "hold") == 0)
            rc = hold();
        else if (strcmp(word, "faults") == 0 && i + 1 < argc)
            rc = fault(strtoul(argv[++i], NULL, 10));
        else if (strcmp(word, "spin") == 0 && i + 1 < argc)
            rc = spin(strtod(argv[++i], NULL));
        else if (strcmp(word, "naps") == 0 && i + 1 < argc)
            rc = nap(strtol(argv[++i], NULL, 10));
        else if ((strcmp(word, "read") == 0 || strcmp(word, "write") == 0) && (i += 2) < argc)
            rc = transfer(argv[i - 1], strtol(argv[i], NULL, 10), word[0] == 'w');
        else
            rc = -1;
    }
    return rc == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

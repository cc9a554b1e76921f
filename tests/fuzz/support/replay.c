/* In libFuzzer's place: runs the target on one file, and prints the transcript. */
#include "support/fuzz.h"

#define MOST_BYTES (1U << 20)

int main(int argc, char **argv)
{
    static uint8_t data[MOST_BYTES];
    FILE *file = argc == 2 ? fopen(argv[1], "re") : NULL;
    if (!file) {
        fprintf(stderr, "Usage: %s FILE\n", argv[0]);
        return 2;
    }
    size_t size = fread(data, 1, sizeof data, file);
    CHECK(feof(file));
    fclose(file);
    LLVMFuzzerTestOneInput(data, size);
    fwrite(transcript_since(0), 1, transcript_mark(), stdout);
    return 0;
}

/* Touches 64 MiB. */
#include <stdlib.h>

int main(void)
{
    const size_t bytes = 64 << 20;
    volatile char *memory = malloc(bytes);
    for (size_t i = 0; i < bytes; i += 4096) {
        memory[i] = 1;
    }
    free((void *)memory);
    return 0;
}

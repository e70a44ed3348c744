/* Sleeps for 2.5 ms, and then holds up the simulation until its input has a byte. */
#include <unistd.h>

int main(void)
{
    char byte = 0;
    usleep(2500);
    return read(STDIN_FILENO, &byte, 1) == 1 ? 0 : 1;
}

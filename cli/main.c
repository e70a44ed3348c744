#include "cli/commands.h"

int main(int argc, char **argv)
{
    if (argc < 2) {
        return commands_dispatch(NULL, (struct words){0});
    }
    return commands_dispatch(argv[1], (struct words){argv + 2, (size_t)argc - 2});
}

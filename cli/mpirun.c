/* hangar-mpirun is `hangar run`, for tools that want the launcher as one word. */
#include "cli/commands.h"

int main(int argc, char **argv)
{
    return commands_dispatch("run", (struct words){argv + 1, argc > 0 ? (size_t)argc - 1 : 0});
}

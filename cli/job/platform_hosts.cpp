// Lists the hosts of a platform file, or says why SimGrid refuses it. It is a program of its own
// because SimGrid loads one platform per process, and aborts on some bad ones.
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <sys/resource.h>

#include <simgrid/s4u/Engine.hpp>
#include <simgrid/s4u/Host.hpp>
#include <xbt/log.h>

int main(int argc, char **argv)
{
    if (argc != 2) {
        std::puts("usage: hangar-platform-hosts FILE.xml");
        return 2;
    }
    const rlimit no_core_file = {0, 0};
    setrlimit(RLIMIT_CORE, &no_core_file);
    int status = 0;
    try {
        int own_arguments = 1;
        const char *path = argv[1];
        auto *engine = new simgrid::s4u::Engine(&own_arguments, argv);
        xbt_log_control_set("root.thres:error root.fmt:%m%n");
        engine->load_platform(path);
        for (const simgrid::s4u::Host *host : engine->get_all_hosts()) {
            std::printf("host %d %s\n", host->get_core_count(), host->get_cname());
        }
    } catch (const std::exception &error) {
        std::puts(error.what());
        status = 1;
    }
    std::fflush(stdout);
    std::_Exit(status); // An engine that has not run cannot always be torn down.
}

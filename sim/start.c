/* How the simulator takes over the program that it is preloaded into. */
#include <dlfcn.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sim/core/base.h"
#include "sim/core/fault.h"
#include "sim/core/glibc.h"
#include "sim/core/image.h"
#include "sim/core/module.h"
#include "sim/core/policy.h"
#include "sim/core/random.h"
#include "sim/core/sanitizer.h"
#include "sim/core/scheduler.h"
#include "sim/core/watchdog.h"
#include "sim/io/descriptor.h"
#include "sim/io/stdio.h"
#include "sim/launch.h"
#include "sim/net/channel.h"
#include "sim/net/host.h"
#include "sim/net/platform.h"
#include "sim/posix/environment.h"
#include "sim/posix/processor.h"
#include "sim/posix/signal.h"

int __libc_start_main(sim_main_fn *main, int argc, char **argv, void (*init)(void),
                      void (*fini)(void), void (*loader_fini)(void), void *stack_end);

static sim_main_fn *program_main;

/* -z initfirst puts this ahead of every other library's constructors. */
__attribute__((constructor(101))) static void before_constructors(void)
{
    sim_threads_init();
    sim_modules_survey();
    sim_stdio_init();
}

/* std::cout may live among the program's globals, but libstdc++ constructs it only once. */
static void construct_iostreams(void)
{
    static char token;
    void (*construct)(void *) = dlsym(RTLD_DEFAULT, "_ZNSt8ios_base4InitC1Ev");
    if (construct != NULL) {
        construct(&token);
    }
}

static void configure(void *config)
{
    sim_driver_configure(config);
}

static void lay_out_images(const struct sim_config *config)
{
    construct_iostreams();
    sim_modules_choose(config->private_libraries);
    sim_stdio_add_to_images();
    sim_image_add_variable(&environ, sizeof environ);
    sim_image_add_variable(&program_invocation_name, sizeof(char *));
    sim_image_add_variable(&program_invocation_short_name, sizeof(char *));
    sim_image_add_variable(&optarg, sizeof optarg);
    sim_image_add_variable(&optind, sizeof optind);
    sim_image_add_variable(&opterr, sizeof opterr);
    sim_image_add_variable(&optopt, sizeof optopt);
}

/* Nothing within one host passes through SimGrid, and its libraries double the cost of a fork. */
static void build_network(struct sim_config *config)
{
    bool needs_simgrid = config->host_count > 1 || config->platform_path != NULL;
    sim_hosts_init(config);
    config->every_packet_is_a_flow |= sim_platform_wants_flows();
    sim_channels_init(config);
    if (needs_simgrid) {
        sim_platform_start();
    }
    sim_faults_init(sim_signal_on_fault,
                    (struct sim_trap){sim_processor_trapped, sim_processor_emulate});
    if (needs_simgrid) {
        sim_platform_load(config);
    }
}

/* libc's fork() would run handlers and renumber the real thread, of which every fiber is a copy. */
int sim_fork(void)
{
    return (int)SIM_REAL(syscall)(SYS_fork);
}

static int simulate(int argc, char **argv, char **env)
{
    (void)argc, (void)argv, (void)env;
    struct sim_config config = {0};
    sim_call_outside(configure, &config);
    sim_sanitizer_init();
    sim_descriptors_init();
    sim_environment_init();
    build_network(&config);
    sim_reals_resolve();
    sim_glibc_init();
    lay_out_images(&config);
    sim_stdio_restore();
    sim_processor_init();

    /* Nothing above depends on the seed. */
    if (config.before_run != NULL) {
        config.before_run(&config);
    }
    sim_random_seed(config.seed);
    sim_policy_init(&config.schedule);
    sim_watchdog_start(config.watchdog_ns);
    sim_launch_driver(program_main);
    sim_scheduler_run();
}

/* Given any `init`, libc leaves the program's constructors to it. */
static void skip_constructors(void)
{
}

SIM_EXPORT int __libc_start_main(sim_main_fn *main, int argc, char **argv, void (*init)(void),
                                 void (*fini)(void), void (*loader_fini)(void), void *stack_end)
{
    (void)init;
    program_main = main;
    return SIM_REAL(__libc_start_main)(simulate, argc, argv, skip_constructors, fini, loader_fini,
                                       stack_end);
}

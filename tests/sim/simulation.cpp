#include "tests/sim/simulation.h"

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <sstream>

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

namespace
{

Outcome run(const std::string &command, const std::string &input)
{
    const ScratchFile in(input);
    const ScratchFile out("");
    const int status = std::system(
        ("timeout -k 1 60 " + command + " <" + in.path + " >" + out.path + " 2>&1").c_str());
    Outcome outcome{WIFEXITED(status) ? WEXITSTATUS(status) : -1, {}, ""};
    std::ifstream output(out.path);
    for (std::string line; std::getline(output, line);) {
        if (line.rfind("finished at ", 0) == 0) {
            outcome.final_time = line;
        } else {
            outcome.lines.push_back(line);
        }
    }
    return outcome;
}

std::string quoted_path(const std::string &program)
{
    return "'" PROGRAM_FOLDER "/sim_" + program + "_cases'";
}

// As the command does it, if the simulator was built with AddressSanitizer.
void add_own_sanitizer(Settings &settings)
{
    Dl_info runtime;
    if (dladdr(dlsym(RTLD_DEFAULT, "__asan_init"), &runtime) != 0) {
        settings["LD_PRELOAD"] += std::string(":") + runtime.dli_fname;
        settings["ASAN_OPTIONS"] = "verify_asan_link_order=0:detect_leaks=0:handle_segv=0:"
                                   "handle_sigbus=0:handle_sigfpe=0";
    }
}

} // namespace

Lines Outcome::sorted() const
{
    Lines copy = lines;
    std::sort(copy.begin(), copy.end());
    return copy;
}

double Outcome::number() const
{
    if (lines.size() != 1 || lines[0].rfind("0: ", 0) != 0) {
        ADD_FAILURE() << "expected a number, got " << testing::PrintToString(lines);
        return 0;
    }
    return std::stod(lines[0].substr(3));
}

Outcome simulate(const std::string &program, const std::string &name, int processes,
                 Settings settings, const std::string &input)
{
    settings["LD_PRELOAD"] = DRIVER_LIBRARY;
    add_own_sanitizer(settings);
    settings["SIM_CASE"] = name;
    settings["SIM_PROCESSES"] = std::to_string(processes);
    std::ostringstream command;
    command << "env ";
    for (const auto &[variable, value] : settings) {
        command << variable << "='" << value << "' ";
    }
    return run(command.str() + quoted_path(program), input);
}

Outcome run_on_linux(const std::string &program, const std::string &name)
{
    return run(quoted_path(program) + " " + name, "");
}

ScratchFile::ScratchFile(const std::string &content) : path(testing::TempDir() + "sim-XXXXXX.xml")
{
    close(mkstemps(path.data(), 4));
    std::ofstream(path) << content;
}

ScratchFile::~ScratchFile()
{
    std::remove(path.c_str());
}

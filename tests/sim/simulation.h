/* Runs a case of a test program, under the test driver or on the real kernel. */
#ifndef HANGAR_TESTS_SIM_SIMULATION_H
#define HANGAR_TESTS_SIM_SIMULATION_H

#include <map>
#include <string>
#include <vector>

using Lines = std::vector<std::string>;
using Settings = std::map<std::string, std::string>;

struct Outcome {
    int status;
    Lines lines;            // Standard output and error, in order.
    std::string final_time; // Empty unless the driver finished.

    Lines sorted() const;
    // The number that process 0 printed as the only line.
    double number() const;
};

// `program` is the middle of a name such as sim_posix_cases. `settings` are those of driver.c.
Outcome simulate(const std::string &program, const std::string &name, int processes = 1,
                 Settings settings = {}, const std::string &input = "");
Outcome run_on_linux(const std::string &program, const std::string &name);

// A file that lasts as long as the object.
class ScratchFile
{
public:
    explicit ScratchFile(const std::string &content);
    ScratchFile(const ScratchFile &) = delete;
    ~ScratchFile();

    std::string path;
};

#endif

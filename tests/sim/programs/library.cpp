// A user's own library, whose globals and constructors belong to each process.
#include <iostream>
#include <vector>

extern "C" int library_append(int value);
extern "C" void library_print(const char *text);

namespace
{
std::vector<int> values(1, 100);
}

int library_append(int value)
{
    values.push_back(value);
    return values.front() + static_cast<int>(values.size());
}

void library_print(const char *text)
{
    std::ios::sync_with_stdio(false);
    std::cout << text;
}

#include "cli/support/layout.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct path layout_path(const char *format, ...)
{
    struct path path;
    ssize_t got = readlink("/proc/self/exe", path.text, sizeof(path.text) - 1);
    path.text[got < 0 ? 0 : got] = '\0';
    for (int level = 0; level < 2; level++) {
        char *slash = strrchr(path.text, '/');
        *(slash != NULL ? slash : path.text) = '\0';
    }
    size_t length = strlen(path.text);
    path.text[length++] = '/';

    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text + length, sizeof(path.text) - length, format, arguments);
    va_end(arguments);
    return path;
}

#include "engine/base/status.h"

#include <stdarg.h>
#include <stdio.h>

enum hangar_status hangar_error_set(struct hangar_error *error, enum hangar_status status,
                                    const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof(error->text), format, arguments);
    va_end(arguments);
    return status;
}

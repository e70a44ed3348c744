// Include it before gtest, whose <sys/wait.h> makes WAIT_ANY a macro.
#ifndef HANGAR_TESTS_ENGINE_HEADERS_H
#define HANGAR_TESTS_ENGINE_HEADERS_H

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow" // In C++ board_rank() hides its struct.
extern "C" {
#include "engine/base/gate.h"
#include "engine/base/inbox.h"
#include "engine/base/lock.h"
#include "engine/base/map.h"
#include "engine/base/pool.h"
#include "engine/pml/headers.h"
#include "engine/pml/instance.h"
#include "engine/runtime/client.h"
#include "engine/runtime/protocol.h"
#include "engine/runtime/server.h"
#include "traces/records.h"
}
#pragma GCC diagnostic pop

#endif

/* Text goes through the parser of OSU's output, which is in Python. The steps from one of its lines
 * to the next are libFuzzer's coverage. */
#include <Python.h>
#include <sanitizer/lsan_interface.h>

#include "engine/base/map.h"
#include "tests/fuzz/fuzz.h"

static const char driver[] =
    "import contextlib, math, sys\n"
    "sys.path.insert(0, '" ANALYSIS_FOLDER "')\n"
    "from hangar_analysis import osu\n"
    "def run(data):\n"
    "    tables = []\n"
    "    with contextlib.suppress(osu.Malformed):\n"
    "        tables = osu.parse(data.decode(errors='replace'))\n"
    "    for pattern in osu.Pattern:\n"
    "        with contextlib.suppress(osu.Malformed):\n"
    "            rows = osu.select(tables, pattern)\n"
    "            assert all(0 <= row.figure < math.inf for row in rows)\n"
    "            assert all(a.bytes < b.bytes for a, b in zip(rows, rows[1:]))\n";

__attribute__((section("__libfuzzer_extra_counters"))) static uint8_t steps[4096];
static uint64_t previous_line;

static int count_step(PyObject *unused, PyFrameObject *frame, int event, PyObject *argument)
{
    (void)unused, (void)argument;
    if (event == PyTrace_LINE) {
        uint64_t line = (uint64_t)PyFrame_GetLineNumber(frame);
        steps[hash_mix(hash_mix(0, previous_line), line) % sizeof(steps)]++;
        previous_line = line;
    }
    return 0;
}

static PyObject *checked(PyObject *result)
{
    if (result == NULL) {
        PyErr_Print();
        abort();
    }
    return result;
}

static PyObject *start_python(void)
{
    __lsan_disable(); /* It cannot see into the interpreter's own heap. */
    PyConfig config;
    PyConfig_InitIsolatedConfig(&config);
    config.write_bytecode = 0;
    PyConfig_SetBytesString(&config, &config.program_name, "/usr/bin/python3");
    Py_InitializeFromConfig(&config);
    PyObject *globals = PyModule_GetDict(PyImport_AddModule("__main__"));
    checked(PyRun_String(driver, Py_file_input, globals, globals));
    PyEval_SetTrace(count_step, NULL);
    return PyDict_GetItemString(globals, "run");
}

void fuzz_osu(const uint8_t *bytes, size_t length)
{
    static PyObject *run;
    run = run != NULL ? run : start_python();
    previous_line = 0;
    PyObject *data = PyBytes_FromStringAndSize((const char *)bytes, (Py_ssize_t)length);
    Py_DECREF(checked(PyObject_CallOneArg(run, data)));
    Py_DECREF(data);
}

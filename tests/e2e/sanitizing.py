"""A pytest plug-in for builds with sanitizers: which tests run, and no report goes unseen."""
import os
from collections import Counter
from pathlib import Path

import pytest
from harness import SANITIZERS

FOLDER = Path(__file__).parent
LEFT_OUT = pytest.StashKey()  # The reason for each test that is deselected.

OPTIONS = {
    # The tests crash ranks and exhaust memory on purpose, and expect what a plain build then does.
    # Some preload a library of their own into the command.
    "ASAN_OPTIONS": "handle_segv=0:handle_sigbus=0:handle_sigfpe=0:allocator_may_return_null=1:"
                    "verify_asan_link_order=0",
    "LSAN_OPTIONS": f"print_suppressions=0:suppressions='{FOLDER / 'leaks.supp'}'",
    # Beside AddressSanitizer only the summary reaches the log; the rest is on standard error.
    "UBSAN_OPTIONS": "print_stacktrace=1:print_summary=1",
    "TSAN_OPTIONS": "halt_on_error=1:atexit_sleep_ms=0",
}


def pytest_configure(config):
    config.addinivalue_line("markers", "unsanitized(reason): cannot hold under a sanitizer")
    config.addinivalue_line("markers", "sanitized(name): for the build with that sanitizer alone")
    config.stash[LEFT_OUT] = {}
    if SANITIZERS:  # So that the programs' buffers have red zones, and their atomics are seen.
        os.environ["HANGAR_CC"] = f"cc -fsanitize={SANITIZERS[0]}"
        os.environ["HANGAR_CXX"] = f"c++ -fsanitize={SANITIZERS[0]}"


def is_on_roce(item):
    return hasattr(item, "callspec") and "roce" in map(str, item.callspec.params.values())


def reason_to_leave_out(item):
    if marker := item.get_closest_marker("sanitized"):
        name = marker.args[0]
        return None if name in SANITIZERS else f"for the build with -fsanitize={name}"
    if "thread" in SANITIZERS:
        return "not one of the threaded tests on host"
    if SANITIZERS and (marker := item.get_closest_marker("unsanitized")):
        return marker.args[0]
    if os.environ.get("HANGAR_SKIP_ROCE") == "1" and is_on_roce(item):
        return "boots a guest, which is left to ./dev sanitize"
    return None


def pytest_collection_modifyitems(config, items):
    reasons = {item.nodeid: reason for item in items if (reason := reason_to_leave_out(item))}
    config.hook.pytest_deselected(items=[item for item in items if item.nodeid in reasons])
    items[:] = [item for item in items if item.nodeid not in reasons]
    config.stash[LEFT_OUT] = reasons
    if hasattr(config, "workeroutput"):  # Under xdist only the workers collect.
        config.workeroutput["left_out"] = reasons


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    node.config.stash[LEFT_OUT].update(getattr(node, "workeroutput", {}).get("left_out", {}))


def pytest_terminal_summary(terminalreporter, config):
    groups = Counter((name.split("::")[0], why) for name, why in config.stash[LEFT_OUT].items())
    for (file, reason), number in groups.items():
        terminalreporter.line(f"{number} deselected in {file}: {reason}")


@pytest.fixture(scope="session", autouse=True)
def report_folder(tmp_path_factory):
    """Reports go to files, since a test may expect a failure, or never read a process's output."""
    folder = tmp_path_factory.mktemp("reports")
    for name in OPTIONS if SANITIZERS else []:
        os.environ[name] = f"{OPTIONS[name]}:log_path='{folder}/report'"
    return folder


@pytest.fixture(autouse=True)
def take_reports(report_folder):
    """Gives the reports so far. One that the test does not take fails it."""

    def take():
        texts = []
        for path in sorted(report_folder.iterdir()):
            texts.append(path.read_text(errors="replace"))
            path.unlink()
        return "".join(texts)

    yield take
    if reports := take():
        pytest.fail(reports[:10_000], pytrace=False)

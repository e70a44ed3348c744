"""Programs that were built with AddressSanitizer or UndefinedBehaviorSanitizer."""
import pytest
from harness import line_of


@pytest.fixture
def sanitized(program):
    return program("sanitized.cpp", "-O0", "-fsanitize=address")


@pytest.mark.parametrize("world, btl", [("sim", "vader"), ("sim", "tcp"), ("sim", "openib"),
                                        ("host", "vader"), ("host", "tcp")])
def test_a_clean_program_stays_clean(hangar, sanitized, world, btl):
    run = hangar("run", "--on", world, "--mca", "btl", f"self,{btl}", "-np", 4, sanitized, "none")
    assert run.expect(0).stdout == "got 7\n" and "ASan" not in run.stderr


@pytest.mark.parametrize("mistake, error", [
    ("global", "global-buffer-overflow"), ("stack", "stack-buffer-overflow"),
    ("freed", "heap-use-after-free"), ("received", "global-buffer-overflow")])
def test_a_mistake_is_reported_with_its_rank(hangar, sanitized, world, mistake, error):
    run = hangar("run", "--on", world, "-np", 2, sanitized, mistake,
                 env={"ASAN_OPTIONS": "", "UBSAN_OPTIONS": "", "LSAN_OPTIONS": ""}).expect(1)
    assert f"AddressSanitizer: {error}" in run.stderr and run.json["rank"] == 1
    if mistake != "received":
        assert f"sanitized.cpp:{line_of('sanitized.cpp', f'/* {mistake} */')}" in run.stderr


def test_checks_of_virtual_calls_run_in_sim(hangar, program):
    job = program("sanitized.cpp", "-O0", "-fsanitize=undefined", "-fno-sanitize-recover=all")
    assert hangar("run", "-np", 2, job, "none").expect(0).stdout == "got 7\n"


@pytest.mark.unsanitized("a process cannot have two runtimes of AddressSanitizer")
def test_a_runtime_inside_the_program_is_refused(hangar, program):
    job = program("hang_head_to_head.c", "-fsanitize=address", "-static-libasan")
    assert "link it as a shared library" in hangar("run", "-np", 2, job).expect(2).stderr


@pytest.mark.unsanitized("ThreadSanitizer excludes the build's own sanitizer")
def test_thread_sanitizer_is_refused_in_sim(hangar, program):
    job = program("hang_head_to_head.c", "-fsanitize=thread")
    assert "built with ThreadSanitizer" in hangar("run", "-np", 2, job).expect(2).stderr

"""The `hangar` commands of gdb. sim_driver_debug.c is the other end."""
import contextlib
import os
import signal
from collections.abc import Callable, Iterator

import gdb

OWN_FOLDER = os.path.dirname(os.path.realpath(__file__))
SYSTEM_FOLDERS = ("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/")
FIRST_LIBRARY_THREAD = 100000
STOP_SIGNAL = "SIG63"
GDBS_OWN_SIGNALS = (signal.SIGTRAP, signal.SIGINT, signal.SIGSTOP)
SI_KERNEL = 128

Thread = tuple[int, int]  # Its rank, and its number within that.
Place = tuple[int, int]  # The program counter and the stack pointer.


def state(field: str) -> gdb.Value:
    return gdb.parse_and_eval(f"hangar_debug.{field}")


def shown() -> Thread:
    return int(state("shown.rank")), int(state("shown.thread"))


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Nothing is announced, and the user's breakpoints are not hit."""
    theirs = [point for point in gdb.breakpoints() if point.visible and point.enabled
              and point.type in (gdb.BP_BREAKPOINT, gdb.BP_HARDWARE_BREAKPOINT)]
    for point in theirs:
        point.enabled = False
    try:
        with gdb.with_parameter("suppress-cli-notifications", True):
            yield
    finally:
        for point in theirs:
            point.enabled = True


def insist_on_job() -> None:
    if gdb.selected_inferior().pid == 0:
        raise gdb.GdbError("The job has ended.")


def place_of(frame: gdb.Frame) -> Place:
    return frame.pc(), int(frame.read_register("sp"))


def run_to(place: Place, command: str) -> None:
    """Or to whatever stops the job first."""
    back = gdb.Breakpoint(f"*{place[0]}", internal=True)
    back.silent = True
    back.condition = f"(unsigned long)$sp == {place[1]}"  # Every rank runs the same code.
    try:
        gdb.execute(command, to_string=gdb.parameter("suppress-cli-notifications"))
    finally:
        back.delete()


class Detour:
    """From a breakpoint of the user's, or a signal, into the simulator's own stop and back.

    It goes by a signal, so that the kernel keeps the registers: after calling a function, gdb 13
    cannot put them back on a processor with AMX.
    """

    current: "Detour | None" = None

    def __init__(self) -> None:
        self.place = place_of(gdb.newest_frame())
        gdb.execute("set $hangar_pending = $_siginfo")
        self.go(f"signal {STOP_SIGNAL}")
        self.thread = shown()

    def go(self, command: str) -> None:
        with quietly():
            run_to(self.place, command)
        Detour.current = self if state("listing") else None
        pending = int(gdb.parse_and_eval("$hangar_pending.si_signo"))
        if Detour.current is None and pending not in GDBS_OWN_SIGNALS:
            gdb.execute("set $_siginfo = $hangar_pending")
            gdb.execute(f"queue-signal {signal.Signals(pending).name}")


def enter_stop() -> None:
    insist_on_job()
    if not state("listing"):
        Detour()
    if not state("listing"):
        raise gdb.GdbError("No simulated thread is running here.")


def leave_stop(_cause: object) -> None:
    if gdb.selected_inferior().pid == 0 or gdb.parameter("suppress-cli-notifications"):
        return
    if Detour.current is not None:
        Detour.current.go("continue")


def refuse_if_stuck() -> None:
    if state("listing") and ", stuck" in threads()[shown()]:
        raise gdb.GdbError("This thread is stuck, so its call will never return.")


def before_stepping(_words: str) -> None:
    """Refuse to step where that would step the simulator. Hangar does this itself."""
    if gdb.selected_inferior().pid == 0 or not state("listing"):
        return
    if Detour.current is None or Detour.current.thread != shown():
        refuse_if_stuck()
        raise gdb.GdbError("This thread is inside a call. `hangar finish` runs until that returns.")
    leave_stop(None)


def threads() -> dict[Thread, str]:
    enter_stop()
    lines = (line.split(" ", 2) for line in state("listing").string(errors="replace").splitlines())
    return {(int(rank), int(thread)): words for rank, thread, words in lines}


def programs_threads() -> dict[Thread, str]:
    """With any other that is stuck or shown."""
    return {thread: words for thread, words in threads().items()
            if thread[1] < FIRST_LIBRARY_THREAD or ", stuck" in words or thread == shown()}


def select_programs_frame() -> None:
    """The innermost one outside Hangar and the system's libraries; or else the MPI call's."""
    frame = gdb.newest_frame()
    while frame is not None:
        library = gdb.solib_name(frame.pc())
        if frame.name() and not (library and os.path.realpath(library).startswith(
                (OWN_FOLDER, *SYSTEM_FOLDERS))):
            frame.select()
            return
        if (frame.name() or "").startswith(("MPI_", "PMPI_")):
            frame.select()
        frame = frame.older()


def go_to(thread: Thread) -> None:
    gdb.execute(f"set var hangar_debug.wanted.rank = {thread[0]}")
    gdb.execute(f"set var hangar_debug.wanted.thread = {thread[1]}")
    with quietly():
        gdb.execute("continue", to_string=True)
    select_programs_frame()


def announce() -> None:
    print(f"Rank {shown()[0]}, thread {shown()[1]}: {threads()[shown()]}")


def numbers(words: str, counts: range, usage: str) -> list[int]:
    if len(words.split()) not in counts or not all(word.isdecimal() for word in words.split()):
        raise gdb.GdbError(f"Usage: hangar {usage}")
    return [int(word) for word in words.split()]


def list_threads(words: str) -> None:
    """List the program's threads, or all that one rank has: hangar threads [RANK]"""
    ranks = numbers(words, range(2), "threads [RANK]")
    rows = ([row for row in threads().items() if row[0][0] in ranks] if ranks
            else programs_threads().items())
    print("   Rank Thread")
    for thread, description in rows:
        print(f"{'*' if thread == shown() else ' '} {thread[0]:5} {thread[1]:6}  {description}")


def switch(words: str) -> None:
    """Look at another thread, with its rank's globals in place: hangar switch RANK [THREAD]"""
    rank, number, *_ = [*numbers(words, range(1, 3), "switch RANK [THREAD]"), 0]
    if (rank, number) not in threads():
        raise gdb.GdbError(f"Rank {rank} has no thread {number} now; `hangar threads` lists them.")
    go_to((rank, number))
    announce()
    gdb.execute("frame")


def apply(command: str) -> None:
    """Run a command in each of the program's threads: hangar apply COMMAND"""
    chosen = programs_threads()
    before = shown()
    for thread in chosen:
        go_to(thread)
        announce()
        try:
            gdb.execute(command)
        except gdb.error as error:
            print(error)
    go_to(before)


def finish(_words: str) -> None:
    """Let the job go on until this thread is back in the selected frame: hangar finish"""
    insist_on_job()
    refuse_if_stuck()
    place = place_of(gdb.selected_frame())
    leave_stop(None)
    if place_of(gdb.newest_frame()) != place:
        run_to(place, "continue")
    if gdb.selected_inferior().pid != 0 and place_of(gdb.newest_frame()) == place:
        gdb.execute("frame")


def greet_stop(event: gdb.StopEvent) -> None:
    ours = isinstance(event, gdb.BreakpointEvent) and STOP in event.breakpoints
    if ours and not gdb.parameter("suppress-cli-notifications"):
        select_programs_frame()
        announce()
        gdb.execute("frame")


def begin(_words: str) -> None:
    """Let the job start. Hangar has done this already."""
    print("`hangar threads` lists the simulated threads, and `hangar switch RANK [THREAD]` goes to "
          "one.\n`continue` or `quit` lets the job go on.")
    gdb.execute("set suppress-cli-notifications off")
    gdb.execute("set var hangar_debug.attached = 1")
    gdb.execute("continue")


def pass_counter_traps() -> None:
    """The simulator emulates rdtsc and rdtscp in its handler of SIGSEGV. Other faults stop."""
    gdb.execute("handle SIGSEGV nostop noprint pass", to_string=True)
    gdb.execute("catch signal SIGSEGV", to_string=True)
    gdb.execute(f"condition $bpnum $_siginfo.si_code != {SI_KERNEL} || "
                "(*(int *)$pc & 0xffff) != 0x310f && (*(int *)$pc & 0xffffff) != 0xf9010f")


class Command(gdb.Command):  # type: ignore[misc]
    def __init__(self, name: str, act: Callable[[str], None]) -> None:
        self.__doc__ = act.__doc__
        self.act = act
        super().__init__(f"hangar {name}", gdb.COMMAND_STACK)

    def invoke(self, words: str, _from_terminal: bool) -> None:
        self.dont_repeat()
        self.act(words)


class Prefix(gdb.Command):  # type: ignore[misc]
    """Look at the ranks and threads of a simulated job."""


Prefix("hangar", gdb.COMMAND_STACK, prefix=True)
Command("threads", list_threads)
Command("switch", switch)
Command("apply", apply)
Command("finish", finish)
Command("begin", begin)
Command("before-stepping", before_stepping)
STOP = gdb.Breakpoint("hangar_stopped", internal=True)
STOP.silent = True
gdb.events.stop.connect(greet_stop)
gdb.events.gdb_exiting.connect(leave_stop)
for going_on in ("continue", "detach"):
    gdb.execute(f"define hook-{going_on}\npython leave_stop(None)\nend")
for stepping in ("next", "step", "nexti", "stepi", "until", "advance", "finish"):
    gdb.execute(f"define hook-{stepping}\nhangar before-stepping\nend")
gdb.execute("set confirm off")
pass_counter_traps()

"""Nothing in a trace is executed, written to or connected to, and its text stays text."""
import csv
import json
import os
import re
import subprocess
import unicodedata
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest
import tracefile
from crafting import BUFFER, BYTE, DEADLOCK, FIRST_MADE, NULL, WORLD, mpi, of_calls, with_text
from harness import BIN, ROOT, count
from refusals import refused

HANG = 110
GDB = {"HANGAR_GDB": "gdb -nx -batch -ex 'hangar threads' -ex continue"}
# Each would be acted on by a terminal, a browser, an XML parser, a C compiler, printf or a shell.
POISON = ("MARK\x1b]0;x\x07\x9b2J\r\u202e\uffff</script><img src=x onerror=x>]]>&x;\"'"
          "*/\n#error ??/\n%n%s$(x)`x`\\")


def assert_is_text(text):
    assert [letter for letter in text
            if letter != "\n" and unicodedata.category(letter) in ("Cc", "Cf", "Cn")] == []


def run_for_text(hangar, *words, status, env=None):
    """Strict decoding finds a control character that is a lone byte."""
    done = subprocess.run([BIN / "hangar", *words], cwd=hangar.folder, capture_output=True,
                          stdin=subprocess.DEVNULL, env={**os.environ, **(env or {})}, timeout=120)
    shown = (done.stdout + done.stderr).decode()
    assert done.returncode == status, shown
    assert_is_text(shown.replace("\t", " ") if env == GDB else shown)
    return shown


# ---- Programs and paths. ----

@pytest.fixture
def baited(hangar, tmp_path_factory):
    """A trace whose every name leads into a folder that records being run from or opened."""
    bait = tmp_path_factory.mktemp("bait")
    (bait / "program").write_text(f"#!/bin/sh\ntouch {bait}/ran\n")
    (bait / "program").chmod(0o755)
    os.mkfifo(bait / "pipe")  # Whoever opens it waits for ever.
    trace = tracefile.Trace(DEADLOCK)
    trace.header["programs"][0].update(name=str(bait / "program"), arguments=[f"{bait}/new"])
    trace.header["platform"] = str(bait / "pipe")
    trace.header["parameters"].update(dict.fromkeys(
        ["mca_base_param_files", "mca_param_files", "btl_ofi_provider_include", "LD_PRELOAD",
         "mca_base_component_path", "FI_PROVIDER_PATH", "orte_launch_agent"], str(bait / "pipe")))
    trace.header["parameters"]["mca_base_env_list"] = f"LD_PRELOAD={bait}/pipe"
    trace.header["environment"] = {"LD_PRELOAD": str(bait / "pipe")}
    for site in trace.sites:
        for frame in site["frames"]:
            frame.update(file=str(bait / "pipe"), module=str(bait / "pipe"), offset=1)
    trace.result.update(trace=str(bait / "new"), command=str(bait / "program"))
    trace.save(hangar.folder / "t")
    yield trace
    assert sorted(os.listdir(bait)) == ["pipe", "program"]


@pytest.mark.parametrize("command, status", [
    ("explain t --full", 0), ("replay t", HANG), ("replay t --on host --record out", HANG),
    ("replay t --loose", HANG), ("explore t --runs 2", HANG), ("predict t", HANG),
    ("shrink t -o out --emit-c out.c", 0), ("scenario t out", 0), ("export t --to json -o out", 0),
    *count([], [("replay t --gdb", HANG), ("replay t --on roce", HANG), ("report t -o out", 0),
                ("predict t --sweep latency=1us,2us --csv out", 0),
                *((f"export t --to {to} -o out", 0) for to in ("perfetto", "otf2", "simgrid"))]),
])
def test_no_name_in_a_trace_is_run_or_opened(hangar, baited, command, status):
    hangar(*command.split(), env=GDB).expect(status)
    assert {name.split(".")[0] for name in os.listdir(hangar.folder)} <= {"t", "out", "result"}


@pytest.mark.parametrize("command", ["replay", "explore", "predict"])
def test_a_trace_without_calls_does_not_run_its_program(hangar, baited, command):
    baited.blocks = []
    refused(hangar(command, baited.save(hangar.folder / "t")), "add --program")


def test_xml_in_a_trace_is_no_platform(hangar):
    trace = tracefile.Trace(DEADLOCK)
    os.mkfifo(hangar.folder / "pipe")
    trace.header["platform"] = ('<?xml version="1.0"?><!DOCTYPE platform [<!ENTITY x SYSTEM '
                                '"pipe">]><platform version="4.1">&x;</platform>')
    hangar("replay", trace.save(hangar.folder / "t")).expect(HANG)
    trace.header["platform"] = "{mca: {mca_base_param_files: pipe}}"
    refused(hangar("replay", trace.save(hangar.folder / "t")), "mca_base_param_files")


@pytest.mark.parametrize("address", [4096, 1 << 30])
def test_a_datatype_cannot_choose_the_address_that_is_written(hangar, world, address):
    """With a null buffer the displacement would be an address, where nothing is mapped."""
    trace = of_calls(mpi("type_create_hindexed", 1, [8], [address], BYTE),
                     mpi("type_commit", FIRST_MADE),
                     mpi("unpack", WORLD, 1, FIRST_MADE, 8, 0, places=[NULL, BUFFER]),
                     mpi("finalize"))
    result = hangar("replay", "--on", world, trace.save(hangar.folder / "t")).expect(0)
    assert result.json["calls"] == 5


# ---- Addresses. ----

WATCH = """ip link set lo up && ip link add name far type veth peer name near &&
    ip address add 10.9.8.7/24 dev far && ip link set far up && ip link set near up || exit
{ "$@" >&2; echo "status $?"; touch ended; } &
until [ -e ended ]; do ss -Htuan; sleep 0.05; done"""


def addresses_used(folder, *options):
    """Of the sockets that a replay has while it hangs, in a network of its own."""
    (folder / "ended").unlink(missing_ok=True)
    done = subprocess.run(["unshare", "-rn", "sh", "-c", WATCH, "sh", BIN / "hangar", "replay", "t",
                           "--on", "host", "--loose", *options],
                          cwd=folder, capture_output=True, text=True, timeout=120)
    assert f"status {HANG}" in done.stdout, done.stderr
    return {line.split()[4].rsplit(":", 1)[0].strip("[]") for line in done.stdout.splitlines()
            if line.startswith(("tcp", "udp"))}


@pytest.mark.parametrize("btl, choice", [("tcp", "btl_tcp_if_include"),
                                         ("ofi", "btl_ofi_interface")])
def test_only_the_user_chooses_an_interface(tmp_path, btl, choice):
    trace = tracefile.Trace(DEADLOCK)
    trace.header.update(hosts=["10.9.8.7", "10.9.8.6"], placement=[0, 1],
                        platform=f"{{mca: {{{choice}: far}}}}")
    trace.header["parameters"].update({"btl": f"self,{btl}", choice: "far",
                                       "oob_tcp_if_include": "far", f"btl_{btl}_eager_limit": "99"})
    trace.save(tmp_path / "t")
    assert addresses_used(tmp_path) - {"::1"} == {"127.0.0.1"}
    assert "10.9.8.7" in addresses_used(tmp_path, "--mca", choice, "far")


def test_only_the_user_opens_an_rdma_adapter(hangar):
    replay = [BIN / "hangar", "replay", "--on", "host",
              ROOT / "scenarios" / "gpu-bcast-hang" / "recorded.trace"]
    refused(hangar.guest(*replay), "RDMA adapter", "btl_openib_if_include")
    for _ in range(count(0, 1)):
        hangar.guest(*replay, "--mca", "btl_openib_if_include", "rxe0").expect(HANG)


# ---- Text. ----

@pytest.fixture
def poisoned(hangar):
    """A deadlock on a communicator that has the poison for a name, as does all else."""
    trace = of_calls(mpi("comm_set_name", WORLD, POISON[:60]), mpi("comm_rank", WORLD),
                     mpi("recv", WORLD, 1, BYTE, 0, 0, places=[BUFFER]), ranks=2)
    trace.sites = with_text([trace.sites[0], trace.sites[3]], POISON.replace("/", ""))
    trace.result = with_text(trace.result, POISON, spared=("outcome", "kind"))
    trace.result.update({"hints": [POISON], POISON: POISON})
    trace.header["programs"][0].update(name=POISON, arguments=[[0x9b, 0x1b, 0xff]])
    trace.header["parameters"][POISON] = trace.header["platform"] = POISON
    trace.header["parameters"]["btl_ofi_provider_exclude"] = POISON
    trace.header["hosts"] = ["-1-A1"]
    trace.save(hangar.folder / "t")
    return trace


@pytest.mark.parametrize("command, status", [
    ("explain t --full --json /dev/stdout", 0), ("replay t --full", HANG), ("predict t", HANG),
    ("replay t --on host --mca mpi_show_mca_params all --mca pml_base_verbose 100", HANG),
    ("export t --to json -o /dev/stdout", 0), ("explore t --runs 2 --full", HANG),
    *count([], [("replay t --gdb", HANG)]),
])
def test_a_terminal_gets_only_text(hangar, poisoned, command, status):
    assert "MARK" in run_for_text(hangar, *command.split(), status=status,
                                  env=GDB if "--gdb" in command else None)


@pytest.mark.parametrize("field, value", [
    ("faults", [POISON]), ("defects", [POISON]), ("parameters", {"btl_tcp_links": POISON}),
    ("platform", [*b"MARK", 0x9b, 0x1b]), ("platform", json.dumps({POISON: 1})),
])
def test_a_refusal_quotes_only_text(hangar, poisoned, field, value):
    poisoned.header[field] = value
    has_no_calls = isinstance(value[0] if field != "parameters" else "", int)
    poisoned.blocks = [] if has_no_calls else poisoned.blocks
    poisoned.header["parameters"].pop(POISON, None)
    poisoned.save(hangar.folder / "t")
    program = ["--program", "absent"] if has_no_calls else []
    assert "MARK" in run_for_text(hangar, "replay", "t", *program, status=2)


def test_a_partial_trace_shows_its_calls_as_text(hangar, poisoned):
    poisoned.blocks.append(tracefile.Section(tracefile.CUT))
    poisoned.save(hangar.folder / "t")
    assert "MARK" in run_for_text(hangar, "explain", "t", status=0).split("Latest calls")[1]


def test_the_page_gains_no_element(hangar, poisoned):
    run_for_text(hangar, "report", "t", "-o", "page.html", status=0)
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    page = (hangar.folder / "page.html").read_text()
    parser.feed(page)
    template = (ROOT / "analysis/hangar_analysis/report/page/page.html").read_text()
    assert "MARK" in page and "img" not in tags and "onerror" not in tags
    assert tags.count("script") == template.count("<script")


@pytest.mark.parametrize("to", count(["simgrid"], ["json", "perfetto", "simgrid", "otf2"]))
def test_an_export_keeps_its_syntax(hangar, poisoned, to):
    run_for_text(hangar, "export", "t", "--to", to, "-o", "out", status=0)
    out = hangar.folder / "out"
    if to == "otf2":
        subprocess.run(["otf2-print", out / "traces.otf2"], capture_output=True, check=True)
    elif to == "simgrid":
        for path in hangar.folder.glob("out*"):
            assert_is_text(path.read_text())
    else:
        documents = out.read_text().split("\n")[:-1] if to == "json" else [out.read_text()]
        assert "MARK" in str([json.loads(document) for document in documents])


def test_emitted_c_has_it_only_in_comments(hangar, poisoned):
    poisoned.result = hangar("replay", "t").expect(HANG).json
    poisoned.save(hangar.folder / "t")
    run_for_text(hangar, "shrink", "t", "-o", "small", "--emit-c", "small.c", status=0)
    source = (hangar.folder / "small.c").read_text()
    assert_is_text(source)
    assert "MARK" in source and "MARK" not in re.sub(r"(?s)/\*.*?\*/", "", source)
    subprocess.run([BIN / "hangar-mpicc", "-std=c11", "-Wall", "-Werror", "-fsyntax-only",
                    "small.c"], cwd=hangar.folder, check=True)


def test_a_spreadsheet_gets_no_formula(hangar):
    trace = of_calls(mpi("barrier", WORLD), mpi("finalize"), ranks=2)
    trace.header.update(hosts=["-1-A1", "-2-A2"], placement=[0, 1])
    trace.save(hangar.folder / "t")
    run_for_text(hangar, "predict", "t", "--sweep", "latency=1us", "--csv", "out.csv", status=0)
    with open(hangar.folder / "out.csv", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert any("-A" in cell for cell in cells)
    assert [cell for cell in cells if re.match(r"[-=+@\t\r]", cell)] == []


def test_junit_stays_well_formed(hangar, poisoned):
    run_for_text(hangar, "scenario", "t", "case", status=0)
    scenario = Path(hangar.folder, "case", "scenario.yaml")
    assert_is_text(scenario.read_text())
    scenario.write_text(scenario.read_text() + f"  cause: {json.dumps(POISON)}\n")
    shown = run_for_text(hangar, "check", "case", "--junit", "out.xml", status=1)
    [failure] = ElementTree.parse(hangar.folder / "out.xml").iter("failure")
    assert "MARK" in shown and "MARK" in failure.get("message")
    assert_is_text(failure.get("message"))

"""The core can live in another program: it keeps to its own names, and has no state to share."""

import re
import subprocess

import pytest
from harness import BINARY, ROOT, SANITIZED, plain_build_only

PREFIXES = re.compile(r"json_|yaml_|yajl_|csv_|sqlite3|P?MPI_|gz|magic_|protobuf_|bufferevent|"
                      r"ev(ent|buffer|conn|dns|http|rpc|tag|thread|util)?_")


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module", name="symbols")
def symbols_of_the_core():
    """(source, name, nm's class, section)"""
    built = BINARY.parent / "obj"
    objects = [path for path in built.rglob("*.o")
               if path.relative_to(built).parts[0] not in ("cli", "tests")
               and (ROOT / path.relative_to(built)).with_suffix(".c").exists()]
    if SANITIZED or not objects:
        pytest.skip("needs the objects of a plain build")
    rows = [line.split("|") for line in output("nm", "-A", "-fsysv", *objects).splitlines()]
    return [(*row[0].strip()[len(str(built)) + 1:].split(".o:"), row[2].strip(), row[6])
            for row in rows if len(row) == 7]


def test_no_name_is_another_librarys(symbols):
    ours = {name for _, name, kind, _ in symbols if kind in "BDRT"}
    libraries = re.findall(r"=> (/\S+)", output("ldd", BINARY))
    theirs = set(re.findall(r" [A-Za-z] (\w+)", output("nm", "-D", "--defined-only", *libraries)))
    assert "scenario_evaluate" in ours and "strtod" in theirs
    assert {name for name in ours if name in theirs or PREFIXES.match(name)} == set()


def test_no_variable_is_shared_between_threads(symbols):
    variables = {(source, name) for source, name, _, section in symbols
                 if re.match(r"\.bss|\.data(?!\.rel\.ro)", section)}
    assert variables == set()


@plain_build_only
def test_only_the_header_is_exported():
    declared = re.findall(r"\b(podsim_\w+)\([^)]", (ROOT / "include/podsim.h").read_text())
    exported = output("nm", "-D", "--defined-only", "-j", BINARY.parent / "libpodsim.so").split()
    assert "podsim_run" in declared and sorted(exported) == sorted(declared)


def test_nothing_calls_what_keeps_state_in_libc(symbols):
    stateful = {"setlocale", "strtok", "rand", "srand", "random", "drand48", "localtime", "gmtime",
                "ctime", "asctime", "lgamma", "chdir"}
    assert [(source, name) for source, name, _, _ in symbols if name in stateful] == []

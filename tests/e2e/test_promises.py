"""What each released version promised still holds. Never edit tests/compat/ to make these pass."""

import gzip
import json
import re
import shutil
from http.client import HTTPConnection

import pytest
from pytest import approx

from harness import ROOT, ring_all_reduce_s
from surface import keys_of, library_functions, options_of

VERSIONS = sorted(path.parent for path in ROOT.glob("tests/compat/*/promises.json"))


@pytest.fixture(params=VERSIONS, ids=lambda folder: folder.name)
def promises(request, podsim):
    """Also lays that version's files, with its database as old.db, in the test's folder."""
    shutil.copytree(request.param, podsim.folder, dirs_exist_ok=True)
    podsim.write("old.db", gzip.decompress((request.param / "podsim.db.gz").read_bytes()))
    return json.loads((request.param / "promises.json").read_text())


def test_some_version_is_on_record():
    assert VERSIONS


def test_commands_and_options_remain(podsim, promises):
    for command, options in promises["options"].items():
        assert set(options) - set(options_of(podsim, command)) == set(), command


def test_functions_remain(promises):
    assert set(promises.get("functions", [])) - set(library_functions()) == set()


def test_old_lines_and_files_give_their_keys(podsim, promises):
    for line, keys in promises["keys"].items():
        assert set(keys) - set(keys_of(podsim.json(line)[0])) == set(), line


def test_old_files_keep_their_meaning(podsim, promises):
    assert podsim.one("run scenario.yaml")["time_s"] == approx(ring_all_reduce_s(8, 8e8, 50e9), rel=1e-3)


def test_an_old_database_is_read_and_added_to(podsim, promises):
    digests = podsim.query("SELECT digest FROM runs ORDER BY id", db="old.db")
    [(version,)] = podsim.query("SELECT DISTINCT version FROM runs", db="old.db")
    swept = int(re.search(r"Ran (\d) of 2 points", podsim.run("sweep sweep.yaml --db old.db").stdout)[1])
    # Only the very build that computed the points may keep them.
    assert swept == 2 or podsim.run("--version").stdout.split()[1] == version
    total = len(digests) + swept + 1
    assert podsim.one("run scenario.yaml --db old.db")["run_id"] == total
    assert [(run["digest"],) for run in podsim.json("runs --db old.db")][:len(digests)] == digests
    podsim.run("explain 1 --db old.db")
    podsim.run("report --db old.db")
    assert podsim.one("merge old.db")["runs_added"] == total
    for database in ("old.db", "podsim.db"):
        for table, columns in promises["columns"].items():
            podsim.query(f"SELECT {', '.join(f'[{column}]' for column in columns)} FROM {table}",
                         db=database)


def test_routes_remain(podsim, promises):
    with podsim.start("serve --db old.db --port 0") as server:
        try:
            address = next(line for line in server.stdout if "http://" in line)
            host, token = re.search(r"http://([^/]+)/\S*token=(\w+)", address).groups()
            for route in promises["routes"]:
                connection = HTTPConnection(host)
                connection.request(*route.split(), headers={"Authorization": f"Bearer {token}"})
                answer = connection.getresponse()
                assert answer.status not in (401, 403, 405), route
                assert b"no such path" not in answer.read(), route
                connection.close()
        finally:
            server.terminate()

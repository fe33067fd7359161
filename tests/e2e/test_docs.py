"""Every command shown in the README and the docs works, and every link leads somewhere.

A page's commands run in order in one folder, which mirrors the repository's root. They are the
lines of its `sh` blocks that start with podsim, build/podsim, mpirun or sqlite3, and a command in
backquotes that starts a paragraph. Building and installing have tests of their own.
"""

import os
import re
import signal
import subprocess

import pytest

from harness import BINARY, MPI_ENVIRONMENT, ROOT, TIMEOUT_S, plain_build_only
from server import serving

PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("*/README.md"), *ROOT.glob("docs/**/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def commands_of(page):
    yield from re.findall(r"^`(podsim \w+ [^A-Z`]+)`", page.read_text(), re.MULTILINE)
    for block in re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        command = ""
        for line in block.replace("\\\n", "").splitlines():
            command += line + "\n"
            if command.count('"') % 2 == 0:
                if re.match(r"(podsim|build/podsim|mpirun|sqlite3) ", command):
                    yield command
                command = ""


def run_in_shell(command, folder):
    environment = {**os.environ, **MPI_ENVIRONMENT,
                   "PATH": f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}"}
    with subprocess.Popen(["bash", "-o", "pipefail", "-c", command], cwd=folder, env=environment,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          text=True, start_new_session=True) as process:
        # A server never ends by itself: it works if it gives its address.
        serves = re.search(r"podsim serve\b", command)
        address = serves and next((line for line in process.stdout if "http://" in line), None)
        try:
            if address:
                return
            errors = process.communicate(timeout=TIMEOUT_S)[1]
            assert process.returncode == 0, f"{command}\n{errors}"
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def root(tmp_path):
    (tmp_path / "build").symlink_to(BINARY.parent)
    for name in ("examples", "measurements", "topology", "traces", "docs"):
        (tmp_path / name).symlink_to(ROOT / name)
    return tmp_path


@plain_build_only
@each_page
def test_every_command_shown_works(root, page):
    for command in commands_of(page):
        run_in_shell(command, root)


@plain_build_only
def test_every_example_of_the_help_works(podsim, root):
    for shard in (1, 2):
        podsim.run(f"sweep examples/sweep.yaml --shard {shard}/2 --db shard-{shard}.db")
    for command in podsim.commands():
        for example in podsim.run(command, "--help").stdout.split("Example:\n")[1].splitlines():
            run_in_shell(re.sub(r"--port \d+", "--port 0", example), root)


@plain_build_only
def test_the_calls_with_curl_work(podsim):
    page = (ROOT / "docs" / "reports.md").read_text().replace("\\\n", "")
    calls = re.findall(r"^\$ (curl .*)", page, re.MULTILINE)
    assert calls
    podsim.run("collective all-reduce --system torus:4 --size 1MiB")
    with serving(podsim) as server:
        for call in calls:
            call = call.replace(":8080", f":{server.port}")
            run_in_shell(f"TOKEN={server.token}; {call} --fail --noproxy '*'", podsim.folder)


def test_commands_are_found():
    assert any("sweep" in command for page in PAGES for command in commands_of(page))


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"

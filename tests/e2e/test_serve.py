"""`podsim serve`: the API, who may use it, and its limits."""

import os
import resource
import select
import signal
import socket
import sqlite3
import struct
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from harness import TIMEOUT_S, wait_until
from server import ENDLESS, QUICK, Server, serving

RING = "collective all-reduce --algorithm ring --size 8e8 --set link.bandwidth=50GB/s"
ROUTES = [("GET", "/"), ("GET", "/api/runs"), ("POST", "/api/runs"), ("GET", "/api/runs/1"),
          ("GET", "/api/runs/1/summary"),
          ("POST", "/api/runs/1/explain"), ("GET", "/api/jobs"), ("DELETE", "/api/jobs/1"),
          ("GET", "/api/options"), ("OPTIONS", "/api/runs"), ("GET", "/api/none")]


@pytest.fixture
def server(podsim):
    with serving(podsim) as running:
        yield running


def test_a_posted_scenario_gives_what_the_command_line_gives(podsim, server):
    assert server.get("/api/runs")["runs"] == []
    job = server.run({**QUICK, "size": "1MiB,2MiB", "fault": ["chip0-chip1=50%"]})
    assert (job["state"], job["progress"], job["run_ids"]) == ("done", 1, [1, 2])
    direct = podsim.one("collective all-reduce --system torus:8 --size 2MiB --fault chip0-chip1=50%")
    assert job["results"][1]["digest"] == direct["digest"]
    assert [run["id"] for run in server.get("/api/runs")["runs"]] == [1, 2, 3]
    assert server.get("/api/runs/2")["findings"][0]["name"] == "chip0-chip1"


def test_a_what_if_changes_a_stored_run_and_keeps_its_files(podsim, server):
    podsim.write("ring.yaml", podsim.run("systems torus:8 --yaml").stdout)
    podsim.one(RING, "--system ring.yaml --fault chip0-chip1=10% --label slow")
    job = server.run({"base": 1, "set": {"link.bandwidth": "25GB/s"}, "fault": None})
    assert job["results"][0]["time_s"] == pytest.approx(56.014e-3, rel=1e-3)
    assert "label" not in job["results"][0]


def test_explaining_is_a_job(podsim, server):
    podsim.one(RING, "--system torus:8")
    job = server.end_of(server.start({}, "/api/runs/1/explain"))
    assert job["run_ids"] == []
    assert job["results"][0]["what_if"][0]["change"] == "double link bandwidth"


def test_the_form_comes_from_the_options_table_and_names_no_file(server):
    form = {option["name"]: option for option in server.get("/api/options")["collective"]}
    assert "all-to-all" in form["op"]["choices"] and "tpu-v5p" in form["system"]["choices"]
    assert (form["fault"]["type"], form["verify"]["type"]) == ("list", "switch")
    assert not {"db", "timeline", "json"} & set(form)


def test_every_route_needs_the_token(podsim, server):
    for method, path in ROUTES:
        for wrong in (None, "Bearer ", "Bearer " + "0" * 32, f"Bearer {server.token[:-1]}"):
            assert server.call(method, path, QUICK, Authorization=wrong)[0] == 401
    assert server.call("GET", "/api/runs?token=", Authorization=None)[0] == 401
    assert server.call("GET", f"/api/runs?token={server.token}", Authorization=None)[0] == 200
    assert server.get("/api/jobs") == {"jobs": []}
    with serving(podsim) as another:
        assert another.token != server.token and len(another.token) == 32


def test_host_and_origin_must_be_its_own(server):
    for host in ("example.test", "127.0.0.1.example.test", "localhost:80@example.test"):
        assert server.call("GET", "/api/runs", Host=host)[0] == 403
    for origin in ("http://example.test", "null", f"http://127.0.0.1:{server.port + 1}"):
        assert server.call("POST", "/api/runs", QUICK, Origin=origin)[0] == 403
    assert server.call("GET", "/api/runs", Origin=f"http://127.0.0.1:{server.port}")[0] == 200
    tunnel = "localhost:9000"
    assert server.call("GET", "/api/runs", Host=tunnel, Origin=f"http://{tunnel}")[0] == 200


def test_it_listens_on_loopback_alone(server):
    listening = [line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines()
                 if line.split()[3] == "0A" and line.split()[1].endswith(f":{server.port:04X}")]
    assert listening == [f"0100007F:{server.port:04X}"]


def test_a_request_cannot_name_a_file(podsim, server):
    system = podsim.run("systems torus:8 --yaml").stdout
    path = podsim.write("pod.yaml", system)
    podsim.write("plain", system)
    podsim.write("weights/config.json", "{}")
    train = {"command": "train", "system": "torus:8"}
    for body in [*({**QUICK, "system": name} for name in
                   (str(path), "pod.yaml", "pod.yaml:4", "plain", "plain:4", " plain", "plain :4")),
                 {**QUICK, "timeline": "out.json"}, {**QUICK, "DB": "other.db"},
                 {**train, "model": "weights"}, {**train, "model": "llama3-8b", "stack": "plain"},
                 {"command": "infer", "system": "h100:1", "model": "llama3-8b", "requests": "plain"},
                 {"command": "fleet", "system": "torus:8", "jobs": "plain"},
                 {"command": "compare", "workload": "collective", "op": "all-reduce", "size": 1,
                  "systems": "torus,plain", "chips": 4},
                 {"command": "run", "file": "plain"}, {"command": "report", "output": "out.json"},
                 {"command": "serve"}]:
        assert server.call("POST", "/api/runs", body)[0] == 400, body
    assert "cannot name a file" in server.call("POST", "/api/runs", {**QUICK, "system": "plain"})[1]["error"]
    for typed, nearest in (("meta-llama/Llama-3.1-70B-Instruct", "llama3-70b"), ("openai/GPT-3", "gpt3-175b")):
        error = server.call("POST", "/api/runs", {**train, "model": typed})[1]["error"]
        assert error == f"model: no preset is called '{typed}'; did you mean '{nearest}'?"
    assert server.call("POST", "/api/runs", {**QUICK, "size": "big"})[1]["error"].startswith("--size")
    assert server.get("/api/jobs") == {"jobs": []}


def test_labels_stay_text(podsim, server):
    label = "--db=other.db '); DROP TABLE runs; -- </script> é"
    assert server.run({**QUICK, "label": label})["state"] == "done"
    assert podsim.query("SELECT label FROM runs") == [(label,)]
    assert server.get("/api/runs/1")["label"] == label


def test_mistakes_are_refused_with_their_reason(server):
    for body, reason in [("", "not JSON"), ("{", "not JSON"), ("[" * 5000, "not JSON"),
                         (b'{"label": "\xff"}', "not JSON"), ("[]", "must be a scenario"),
                         ({"base": "1"}, "must be a scenario"), ({"base": 7}, "no run"),
                         ({}, "command"), ({**QUICK, "sise": 1}, "size"),
                         ({**QUICK, "size": None}, "size"), ({**QUICK, "size": "big"}, "big")]:
        status, answer = server.call("POST", "/api/runs", body)
        assert status == 400 and reason in answer["error"], (body, answer)
    for path in ("/api/runs/9", "/api/runs/0", "/api/runs/1%20OR%201", "/api/jobs/1", "/../podsim.db",
                 "/api/runs/" + "9" * 30):
        assert server.call("GET", path)[0] == 404
    assert server.call("PUT", "/api/runs", QUICK)[0] == 405
    assert server.call("POST", "/api/runs", {**QUICK, "label": "x" * 70000})[0] == 413


def test_a_run_that_fails_or_dies_leaves_the_server_up(server):
    job = server.run({**QUICK, "system": "toros:8"})
    assert job["state"] == "failed" and "torus" in job["message"]
    path = server.start(ENDLESS)
    os.kill(wait_until(server.children)[0], signal.SIGKILL)
    assert "died" in server.end_of(path)["message"]
    assert server.run(QUICK)["run_ids"] == [1]


def test_progress_cancel_and_the_limit_on_jobs(podsim):
    with serving(podsim, "--max-jobs 1") as server:
        path = server.start(ENDLESS)
        status, answer = server.call("POST", "/api/runs", QUICK)
        assert status == 429 and "--max-jobs" in answer["error"]
        wait_until(lambda: server.get(path)["progress"] > 0)
        assert server.call("DELETE", path)[1]["state"] == "cancelled"
        wait_until(lambda: not server.children())
        assert server.run(QUICK)["run_ids"] == [1]


@pytest.mark.parametrize("option, value", [("--max-time", "100ms"), ("--max-memory", "1MiB")])
def test_a_simulation_is_stopped_at_a_limit(podsim, option, value):
    with serving(podsim, option, value) as server:
        job = server.run(ENDLESS)
        assert job["state"] == "failed" and option in job["message"]


def test_simulations_end_with_the_server(podsim):
    with podsim.start("serve") as process:
        server = Server(process)
        server.start(ENDLESS)
        status = Path(f"/proc/{wait_until(server.children)[0]}/status")
        process.kill()

    def has_ended():
        try:
            return "zombie" in status.read_text()
        except OSError:
            return True
    wait_until(has_ended)


def test_a_silent_connection_is_closed(podsim):
    with serving(podsim, "--idle-time 50ms") as server, server.connect() as client:
        client.settimeout(20)  # less than the default
        assert client.recv(1) == b""


def test_broken_requests_and_vanishing_clients_stop_nothing(server):
    job = server.start(QUICK)
    post = server.head_of("POST", "/api/runs")
    for request in (b"\0\xff\r\n\r\n", b"GET\r\n\r\n", b"GET /api/runs HTTP/1.0\r\n\r\n",
                    b"CONNECT localhost:1 HTTP/1.1\r\nHost: localhost\r\n\r\n", b"GET /" + b"a" * 70000,
                    post + b"Content-Length: 100\r\n\r\n{", post + b"Content-Length: -1\r\n\r\n",
                    post + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n",
                    server.head_of("GET", "/") + b"\r\n"):
        with server.connect() as client:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            client.sendall(request)
            server.get("/api/jobs")
    assert server.end_of(job)["run_ids"] == [1]


@pytest.mark.parametrize("descriptors", [1024, 40])
def test_200_connections_at_once_are_all_answered(podsim, descriptors):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))

    with serving(podsim, preexec_fn=limit) as server, ExitStack() as stack:
        server.get("/api/runs")
        clients = [stack.enter_context(server.connect()) for _ in range(200)]
        for client in clients:
            client.sendall(server.head_of("GET", "/api/runs") + b"Connection: close\r\n\r\n")
        for client in clients:
            with client.makefile("rb") as answer:
                assert answer.read().startswith(b"HTTP/1.1 200")


def test_a_locked_database_holds_up_only_the_calls_that_need_it(podsim, server):
    server.run(QUICK)
    with closing(sqlite3.connect(podsim.folder / "podsim.db", TIMEOUT_S)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        with server.connect() as patient, server.connect() as leaving:
            for client in (patient, leaving):
                client.sendall(server.head_of("GET", "/api/runs/1") + b"\r\n")
            server.get("/api/jobs")
            leaving.close()
            server.get("/api/jobs")
            writer.rollback()
            assert patient.recv(100).startswith(b"HTTP/1.1 200")


def test_a_run_that_is_slow_to_read_holds_up_no_other_call(podsim, server):
    server.run({**QUICK, "size": "1MiB,2MiB"})
    with closing(sqlite3.connect(podsim.folder / "podsim.db")) as database:
        # As millions of links would, this takes most of a second, but for run 1 alone.
        database.executescript("""
            DROP VIEW time_breakdown;
            CREATE VIEW time_breakdown AS SELECT id AS run_id, 0 AS compute_s, 0 AS idle_s, CASE id WHEN 1 THEN
                (WITH n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 3e6) SELECT count(*) FROM n)
                ELSE 0 END AS exposed_comm_s FROM runs""")
    with server.connect() as slow:
        slow.sendall(server.head_of("GET", "/api/runs/1") + b"\r\n")
        assert len(server.get("/api/runs")["runs"]) == 2 and server.get("/api/runs/2")["id"] == 2
        assert select.select([slow], [], [], 0)[0] == []
        assert slow.recv(100).startswith(b"HTTP/1.1 200")


def test_what_keeps_it_from_starting_is_named(podsim, server):
    assert f"port {server.port}" in podsim.error("serve --port", server.port, code=1)
    podsim.write("notes.txt", "not a database")
    assert "notes.txt" in podsim.error("serve --db notes.txt")

"""A running `podsim serve`, and a client of its API."""

import http.client
import json
import re
import socket
from contextlib import closing, contextmanager

from harness import TIMEOUT_S, wait_until

QUICK = {"command": "collective", "op": "all-reduce", "system": "torus:8", "size": "1MiB"}
# Minutes of work in little memory.
ENDLESS = {"command": "collective", "op": "all-reduce", "system": "torus:32x32x32", "size": "1GiB",
           "algorithm": "ring", "fold": "off", "network": "chunk"}


class Server:
    def __init__(self, process):
        self.process = process
        line = process.stdout.readline()
        match = re.search(r"http://127\.0\.0\.1:(\d+)/\?token=(\w+)", line)
        assert match, line + process.stderr.read()
        self.url, self.port, self.token = match[0], int(match[1]), match[2]

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=TIMEOUT_S)

    def head_of(self, method, path):
        """The start of a request, for tests that write the rest themselves."""
        return (f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1:{self.port}\r\n"
                f"Authorization: Bearer {self.token}\r\n").encode()

    def call(self, method, path, body=None, **headers):
        """The status and the answer, parsed if it is JSON. A header of None is left out."""
        headers = {"Authorization": f"Bearer {self.token}", **headers}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, TIMEOUT_S)) as connection:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body,
                               {name: value for name, value in headers.items() if value})
            response = connection.getresponse()
            is_json = response.getheader("Content-Type") == "application/json"
            return response.status, json.load(response) if is_json else response.read().decode()

    def get(self, path):
        status, answer = self.call("GET", path)
        assert status == 200, answer
        return answer

    def start(self, body, path="/api/runs"):
        status, job = self.call("POST", path, body)
        assert status == 202, job
        return f"/api/jobs/{job['id']}"

    def end_of(self, job_path):
        return wait_until(lambda: (job := self.get(job_path))["state"] != "running" and job)

    def run(self, body):
        return self.end_of(self.start(body))

    def children(self):
        pid = self.process.pid
        with open(f"/proc/{pid}/task/{pid}/children") as listing:
            return [int(word) for word in listing.read().split()]


@contextmanager
def serving(podsim, *arguments, **options):
    """The server must end cleanly, which under the sanitizers includes having no leak."""
    with podsim.start("serve", *arguments, **options) as process:
        try:
            yield Server(process)
        finally:
            process.terminate()
            errors = process.communicate(timeout=TIMEOUT_S)[1]
    assert (process.returncode, errors) == (0, "")

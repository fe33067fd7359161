"""Usage: python_runs.py OPTIONS RUNS. Makes so many runs through the module, each with its own
seed, and prints their last digest, their CPU time and how far they grew the heap."""

import ctypes
import json
import sys
import time

import podsim

WARM_UP_RUNS = 50


class MallocInfo(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in
                "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost".split()]


def heap_bytes() -> int:
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = MallocInfo
    info = mallinfo2()
    return info.uordblks + info.hblkhd


def main(options: dict, runs: int) -> None:
    function = getattr(podsim, options.pop("command"))
    began_s = time.process_time()
    for seed in range(runs):
        if seed == WARM_UP_RUNS:
            before = heap_bytes()
        digest = function(**options, seed=seed)["digest"]
    cpu_s = time.process_time() - began_s
    print(json.dumps({"digest": digest, "cpu_s": cpu_s, "grown_bytes": heap_bytes() - before}))


main(json.loads(sys.argv[1]), int(sys.argv[2]))

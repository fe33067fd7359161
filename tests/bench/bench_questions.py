"""Seeded questions across commands, systems, sizes and faults, and the slowest of them."""

import shutil
import statistics
from random import Random

from questions import draw_question
from yardstick import ROOT, Bench

QUESTIONS = 200
SHOWN = 10


def run(bench: Bench) -> None:
    shutil.copytree(ROOT / "examples" / "traces", bench.folder, dirs_exist_ok=True)
    questions = [draw_question(Random(seed)) for seed in range(QUESTIONS)]
    answered = [(run.wall_s, question) for question in questions
                if (run := bench.ask(f"{question} --no-db", may_refuse=True))]
    answered.sort(reverse=True)
    bench.report(f"of {QUESTIONS} questions, answered", len(answered), at_least=0.9 * QUESTIONS)
    bench.report("the median, against SimGrid",
                 statistics.median(wall_s for wall_s, _ in answered) / bench.simgrid.wall_s, "times")
    bench.report("the slowest, against SimGrid", answered[0][0] / bench.simgrid.wall_s, "times", at_most=1)
    for wall_s, question in answered[:SHOWN]:
        print(f"    {wall_s / bench.simgrid.wall_s:.3f}  {question}")

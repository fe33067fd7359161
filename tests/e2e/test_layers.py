"""The shape of the source: includes run one way, names have one meaning, and no key is mistyped."""

import collections
import graphlib
import re

from harness import ROOT

LAYERS = ["include", "base", "sim", "hardware", "topology", "collectives", "workloads", "traces",
          "run", "analysis", "web", "api", "cli"]
SOURCES = {path.relative_to(ROOT): path.read_text()
           for layer in LAYERS for path in sorted((ROOT / layer).rglob("*.[ch]"))}

# A call that reads by name, up to the end of its literal keys.
READS_KEYS = (r"\b(?:result_(?:json|has|number|text|flag|figure|format)|member_(?:number|whole|text)"
              r"|first_value|print_fields|print_results|grid_fields)"
              r'\((?:[^"();]|\([^();]*\))*?,\s*((?:"[^"]*"\s*)+)')
NAMES_OPTION = (r"\b(?:scenario_(?:has|texts?|is|switch|number|number_at|whole|choice|unset|set|add"
                r'|set_number)|option_count)\([^"(),;]*,\s*"([^"]*)"')


def matches(pattern):
    return [(path, found) for path, text in SOURCES.items()
            for found in re.findall(pattern, text, re.MULTILINE)]


def own_includes():
    return matches(r'^#include "(.*)"')


def test_a_layer_includes_only_from_those_below_it():
    assert [(str(path), header) for path, header in own_includes()
            if header.split("/")[0] not in LAYERS[:LAYERS.index(path.parts[0]) + 1]] == []


def test_no_folders_include_each_other():
    """Among the children of each folder, a subfolder counts with all that lies under it, and the
    folder's own files count as one more child."""
    needs = collections.defaultdict(set)
    for path, header in own_includes():
        ours, theirs = [*path.parts[:-1], "*"], [*header.split("/")[:-1], "*"]
        for depth, (our, their) in enumerate(zip(ours, theirs), 1):
            if our != their:
                needs["/".join(ours[:depth])].add("/".join(theirs[:depth]))
                break
    assert len(needs) > len(LAYERS)
    graphlib.TopologicalSorter(needs).prepare()  # raises, and names the cycle


def test_no_layer_has_more_than_a_quarter_of_the_c():
    lines = collections.Counter()
    for path, text in SOURCES.items():
        lines[path.parts[0]] += text.count("\n")
    assert [layer for layer in LAYERS if lines[layer] > sum(lines.values()) / 4] == []


def test_a_tag_has_one_meaning():
    places = collections.defaultdict(list)
    for path, tag in matches(r"\b(?:struct|union|enum) (\w+) \{"):
        places[tag].append(str(path))
    assert {tag: paths for tag, paths in places.items() if len(paths) > 1} == {}


def test_one_file_knows_mpi():
    assert [str(path) for path, _ in matches(r"^#include <mpi\.h>")] == ["sim/ranks.c"]


def test_the_public_header_stands_alone():
    assert [path for path, _ in matches(r"^#include (.*)") if path.parts[0] == "include"] == []


def test_only_the_store_knows_sqlite():
    assert {path.parts[0] for path, _ in matches(r"^#include <sqlite3\.h>")} == {"run"}


def test_planning_and_the_bill_read_no_figure_by_key():
    assert [(str(path), call) for path, call in
            matches(r"\b(result_(?:number|flag|has)|member_(?:number|whole))\(")
            if str(path.parent) in ("analysis/planning", "run/cost")] == []


def test_every_key_that_is_read_is_written_somewhere():
    """An absent key reads as 0, so a mistyped one would go unseen."""
    others = "".join(re.sub(READS_KEYS, "", text) for text in SOURCES.values())
    literals = re.findall(r'"(?:[^"\\\n]|\\.)*"', others.replace("'\"'", ""))
    schema = [path.read_text() for path in (ROOT / "run").rglob("*.sql")]
    written = set(re.findall(r"\w+", " ".join(literals + schema)))
    read = [(str(path), key) for path, keys in matches(READS_KEYS)
            for key in re.findall(r"\w+", keys)]
    assert read and [(path, key) for path, key in read if key not in written] == []


def test_every_option_that_is_named_is_in_the_table():
    table = (ROOT / "run/scenario/option_table.c").read_text()
    options = set(re.findall(r'^ +\{"[a-z ]+",\s*"([a-z-]+)"', table, re.MULTILINE))
    named = matches(NAMES_OPTION)
    assert named and [(str(path), name) for path, name in named if name not in options] == []

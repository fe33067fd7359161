"""`validate`, on tables whose errors are known from the ring's closed form."""

import pytest
from pytest import approx

from harness import ring_all_reduce_s

HEADER = "source,command,op,system,algorithm,set,size,measured_time_s\n"
TRUE_S = ring_all_reduce_s(8, 8e8, 50e9, 0)
ERRORS = [0.0, 0.1, 0.2, 0.3, 0.5]


def row(measured_s, size=800_000_000, system="torus:8"):
    return (f"lab,collective,all-reduce,{system},ring,link.bandwidth=50 GB/s link.latency=1ns,"
            f"{size},{measured_s:.7f}\n")


TABLE = HEADER + "".join(row(TRUE_S / (1 + error)) for error in ERRORS) + row(1, size=8000)


@pytest.mark.parametrize("content, ranks", [
    (TABLE, None),
    (TABLE, 2),
    ("\ufeffOur cluster\r\n\r\n" + TABLE.replace("source", "Source").replace(",", ";")
     .replace(";0.", ";0,").replace(";1.", ";1,").replace("800000000", "800.000.000"), None),
], ids=["plain", "ranks", "spreadsheet"])
def test_errors_are_summed_up_by_group(podsim, content, ranks):
    large, small = podsim.json("validate", podsim.write("t.csv", content), ranks=ranks)
    assert (large["group"], large["rows"]) == ("collective, 16 MiB and more", 5)
    assert [large[key] for key in ("median_error", "p90_error", "mean_error", "max_error")] == approx(
        [0.2, 0.42, 0.22, 0.5], abs=1e-4)
    assert (small["rows"], small["bias"]) == (1, approx(-1, abs=1e-4))
    assert not (podsim.folder / "podsim.db").exists()


def test_rows_can_be_chosen_and_listed(podsim):
    podsim.write("t.csv", TABLE)
    rows = podsim.json("validate t.csv --rows --only size=8000000")
    assert [each["error"] for each in rows] == approx(ERRORS, abs=1e-4)
    worst = podsim.run("validate t.csv --worst 2").stdout.split("The worst rows")[1]
    assert worst.index("t.csv:7") < worst.index("t.csv:6") and "t.csv:5" not in worst


def test_axes_may_be_parted_by_spaces(podsim):
    rows = "".join(f"collective,all-reduce,torus:4x4x4,{axes},1GB,1\n" for axes in ("x  z", '"x, z"'))
    podsim.write("t.csv", "command,op,system,axes,size,measured_time_s\n" + rows)
    spaced, quoted = podsim.json("validate t.csv --rows")
    assert spaced["predicted"] == quoted["predicted"] == approx(15 / 16 * 1e9 / 200e9, rel=0.01)


def test_a_filter_needs_a_text(podsim):
    assert "give COLUMN=TEXT" in podsim.error("validate --only system")


@pytest.mark.parametrize("column", ["who ran it", "user", "host", "gpu", "nodes"])
def test_a_column_of_the_users_own_is_named_and_passed_over(podsim, column):
    podsim.write("t.csv", HEADER.replace("source", column) + row(1))
    assert f"'{column}' is not an option" in podsim.run("validate t.csv").stderr


def test_a_date_is_not_taken_for_a_misspelt_rate(podsim):
    podsim.write("t.csv", HEADER.replace("source", "date") + row(1))
    assert podsim.run("validate t.csv").stderr == ""


def test_the_shipped_tables_need_no_file(podsim):
    (group,) = podsim.json("validate --only source=google-v6e")
    assert group["tpu"]["rows"] == 1


@pytest.mark.parametrize("content, message", [
    (HEADER, "no rows"),
    (HEADER + row(0), "t.csv:2: measured_time_s: is zero"),
    (HEADER + row(1, size="big"), "t.csv:2: --size: 'big'"),
    (HEADER.replace("time_s", "tine_s") + row(1), "did you mean 'time_s'"),
    (HEADER.replace("time_s", "mfu") + row(1), "t.csv:2: this run gives no mfu"),
    (HEADER.replace("algorithm", "algoritm") + row(1), "did you mean '--algorithm'"),
    (HEADER + row(1) + row(1, system="torus:0"), "1 of 2 rows could not be run"),
], ids=range(7))
def test_a_bad_table_names_its_row(podsim, content, message):
    assert message in podsim.error("validate", podsim.write("t.csv", content))

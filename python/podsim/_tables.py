"""Results and a stored run's statistics as pandas frames."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Any, SupportsInt, Union

from ._library import File, InputError, Result

if TYPE_CHECKING:
    import pandas

    Run = Union[Result, pandas.Series[Any], SupportsInt]  # a result, its row of a frame, or its id


def frame(results: Result | Iterable[Result]) -> pandas.DataFrame:
    """A row for each result. Nested keys are columns such as "point.size", as in `--csv`."""
    import pandas
    return pandas.json_normalize(results if isinstance(results, dict) else list(results))


def links(run: Run, *, db: File) -> Any:
    """Every one-way cable of a run that is stored in `db`: a frame, or without pandas a list."""
    return stored_rows("SELECT * FROM link_stats WHERE run_id = ? ORDER BY link_id", run, db)


def chips(run: Run, *, db: File) -> Any:
    """Every chip of a run that is stored in `db`: a frame, or without pandas a list."""
    return stored_rows("SELECT * FROM chip_stats WHERE run_id = ? ORDER BY chip", run, db)


def stored_rows(query: str, run: Run, db: File) -> Any:
    import sqlite3
    from urllib.parse import quote
    result: Any = run if hasattr(run, "keys") else {"id": run}
    try:
        run_id = int(result.get("id", result.get("run_id")))
    except (TypeError, ValueError):
        raise InputError("this is not one stored run; make it with db=FILE") from None
    try:
        uri = f"file://{quote(os.fsencode(os.path.abspath(os.path.expanduser(db))))}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, timeout=60)) as database:
            stored = database.execute("SELECT digest FROM runs WHERE id = ?", [run_id]).fetchall()
            if not stored:
                raise InputError(f"{db} has no run {run_id}; podsim.runs() lists its runs")
            if isinstance(result.get("digest"), str) and result["digest"] != stored[0][0]:
                raise InputError(f"run {run_id} of {db} is another run than this one; name the "
                                 "database that it was stored in, or take it from podsim.runs()")
            cursor = database.execute(query, [run_id])
            columns, rows = [column[0] for column in cursor.description], cursor.fetchall()
    except sqlite3.Error as error:
        raise InputError(f"cannot read the database {db}: {error}") from None
    try:
        import pandas
    except ImportError:
        return [dict(zip(columns, row)) for row in rows]
    return pandas.DataFrame(rows, columns=columns)

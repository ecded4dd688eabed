"""The CODA files of JAGS and BUGS.

A chain's file has rows of `iteration value`, one variable after another. The index file has a row
of `name first last` for each variable, which says where in a chain's file it is.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from bayesbook.analytic.errors import InputError
from bayesbook.comparisons.verdict.draws import Trace
from bayesbook.tables.sources import read_plain
from bayesbook.tables.values import parsed

type Index = dict[str, slice]

_ENTRY = re.compile(r"([A-Za-z]\S*)\s+(\d+)\s+(\d+)\s*")


def find_index(paths: Sequence[Path]) -> tuple[Index, list[Path]]:
    """The index among these files or beside them, empty if there is none, and the other files."""
    beside = paths[0].parent / re.sub(r"chain\d+(?=\.txt$)", "index", paths[0].name)
    indexes = {path: index for path in paths if (index := _read_index(path.expanduser()))}
    chains = [path for path in paths if path not in indexes]
    if len(indexes) > 1 or not chains:
        raise InputError(
            f"{[*indexes][-1]} is a CODA index, which holds no draws; name one index and the "
            "chain files of its run, as in CODAindex.txt CODAchain1.txt CODAchain2.txt"
        )
    return next(iter(indexes.values()), None) or _read_index(beside.expanduser()), chains


def _read_index(path: Path) -> Index:
    index: Index = {}
    if not path.is_file() or not os.access(path, os.R_OK):
        return index
    with path.open(encoding="utf-8-sig", errors="replace") as text:
        end = 0
        for line in filter(str.strip, iter(lambda: text.readline(1000), "")):
            if not (entry := _ENTRY.fullmatch(line)) or int(entry[2]) != end + 1:
                return {}
            index[entry[1]] = slice(end, end := int(entry[3]))
    return index


def read_chain(path: Path, source: str, index: Index) -> Trace:
    """The chain in one file."""
    table, rows = read_plain(path, source, "column2"), [*index.values()][-1].stop
    if table.frame.shape != (rows, 2):
        raise InputError(
            f"{source} does not have the {rows:,} rows of an iteration and a value that the CODA "
            "index calls for; was it cut short, or is it from another run?"
        )
    iterations, values = (parsed(column, table) for column in table.columns)
    if len({iterations[each].tobytes() for each in index.values()}) > 1:
        raise InputError(
            f"the variables in {source} were saved at different iterations; "
            "monitor them all from the same point, with the same thinning"
        )
    return Trace.of({name: values[each] for name, each in index.items()})

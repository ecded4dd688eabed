"""From files, frames, arrays and typed values to clean rows.

A reader (`delimited`, `excel`, `parquet`, `frames`) makes a `Table`, which holds a DataFrame.
`selection` turns its columns into rows, and records how in a `Coding`. The readers are imported
on first use, because pandas and Arrow take longer to import than most problems take to solve.
"""

from bayesbook.tables.coding import Coding
from bayesbook.tables.loading import inline, load
from bayesbook.tables.selection import Selection

__all__ = ["Coding", "Selection", "inline", "load"]

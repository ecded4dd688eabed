"""Saving a result's files, without losing an earlier result of other data or priors."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from bayesbook.files import together
from bayesbook.printing.console import note

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.figure import Figure

# What tells one problem from another. The last two keys are a dropout result's.
IDENTITY = "data", "n", "priors", "known", "state", "outcome", "digest"
NETWORK_PRIOR = "hidden", "rate", "length_scale"
ENDINGS = ".png", ".nc", ".html", "-predictions.csv"


@dataclass(frozen=True)
class Files:
    """One result's files. `figures` and `pages` are by file name, the rest start with `stem`."""

    stem: str
    facts: Mapping[str, object]
    figures: Mapping[str, "Figure"] = field(default_factory=dict)
    trace: "xr.DataTree | None" = None
    predictions: "pd.DataFrame | None" = None
    pages: Mapping[str, str] = field(default_factory=dict)
    other_names: Sequence[str] = ()
    """What another run of the command may have written beside the JSON, apart from `ENDINGS`."""

    def write(self, folder: Path) -> None:
        from bayesbook.drawing import style

        texts = {f"{self.stem}.json": json.dumps(self.facts, indent=1), **self.pages}
        for name, text in texts.items():
            (folder / name).write_text(text, encoding="utf-8")
        for name, figure in self.figures.items():
            style.save(figure, folder / name)
        if self.trace is not None:
            # Through memory: HDF5 does not survive a disk that fills up under it.
            netcdf = bytes(self.trace.to_netcdf(engine="h5netcdf"))
            (folder / f"{self.stem}.nc").write_bytes(netcdf)
        if self.predictions is not None:
            header = [*map(_as_text, self.predictions)]
            table = self.predictions.map(_as_text)
            table.to_csv(folder / f"{self.stem}-predictions.csv", index=False, header=header)

    def outdated(self, folder: Path, drafts: Path) -> Iterator[Path]:
        """The earlier result's files to keep: its JSON, if that is of another problem, and those
        that no new file replaces, which would pass for this result's.
        """
        old, new = folder / f"{self.stem}.json", _contents(drafts / f"{self.stem}.json")
        if not old.exists() or (earlier := _contents(old)) == new:
            return
        if _identity(earlier) != _identity(new):
            yield old
        for name in (*(self.stem + ending for ending in ENDINGS), *self.other_names):
            if (folder / name).exists() and not (drafts / name).exists():
                yield folder / name


def _as_text(cell: object) -> object:
    """A spreadsheet would run a name or a label that starts like a formula."""
    return "'" + cell if isinstance(cell, str) and cell[:1] in "=+-@" else cell


def save(folder: Path, *results: Files) -> None:
    """Write all the files or none. What is kept gets a digest in its name: NAME.3fa9c1d2.json."""
    kept: dict[Path, Path] = {}

    def set_aside(drafts: Path) -> None:
        for result in results:
            paths = list(result.outdated(folder, drafts))
            tag = hashlib.sha256(b"".join(map(_contents, paths))).hexdigest()[:8]
            kept.update({path: path.rename(path.with_stem(f"{path.stem}.{tag}")) for path in paths})

    try:
        with together(folder, before_moving=set_aside) as drafts:
            for result in results:
                result.write(drafts)
            names = sorted(draft.name for draft in drafts.iterdir())
    finally:
        for old, new in kept.items():
            why = "belongs to an earlier result"
            if old.suffix == ".json":
                why = "holds other data, priors or rows"
            note(f"The old {old} {why}; it is kept as {new.name}.")
    note(f"Saved in {folder}: {', '.join(names)}")


def _contents(path: Path) -> bytes:
    """A file's bytes or, if they cannot be read, what tells it from other such files."""
    try:
        return path.read_bytes()
    except OSError:
        return repr(path.stat()).encode()


def _identity(text: bytes) -> list[object] | None:
    """The data and priors of a JSON result; None if it is no such thing."""
    try:
        facts = json.loads(text)
        network = facts.get("methods", {}).get("mc-dropout", {})
        return [*map(facts.get, IDENTITY), *map(network.get, NETWORK_PRIOR)]
    except ValueError, AttributeError, RecursionError:
        return None

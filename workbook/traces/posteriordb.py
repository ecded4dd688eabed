"""posteriordb's draws: JSON, zipped or not, that lists chains as `{"theta[1]": [draws], ...}`."""

import json
import re
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from bayesbook.analytic.errors import InputError
from bayesbook.comparisons.verdict.draws import Trace
from bayesbook.tables import limits


def read_chains(path: Path, source: str) -> dict[str, Trace]:
    """By what messages call them; empty if the file is of some other kind."""
    try:
        text = _json_in(path, source)
        chains = json.loads(text) if text else []
    except InputError:
        raise
    except (ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{source} is damaged or incomplete ({error}); copy it again") from error
    return chains_of(chains, source)


def chains_of(chains: object, source: str) -> dict[str, Trace]:
    if not isinstance(chains, Sequence) or not all(isinstance(each, Mapping) for each in chains):
        raise InputError(f'{source} must list chains, as in [{{"mu": [0.1, 0.3]}}, ...]')
    return {
        f"chain {number} of {source}": Trace.of({name: [draws] for name, draws in chain.items()})
        for number, chain in enumerate(chains, 1)
    }


def _json_in(path: Path, source: str) -> bytes:
    if not zipfile.is_zipfile(path):
        with path.open("rb") as stream:
            return path.read_bytes() if re.match(rb"\s*\[\s*{", stream.read(100)) else b""
    with zipfile.ZipFile(path) as archive:
        members = [
            each for each in archive.infolist() if PurePosixPath(each.filename).match("[!.]*.json")
        ]
        if len(members) != 1:
            return b""
        limits.require(members[0].file_size, limits.BYTES, "bytes", source)
        return archive.read(members[0])

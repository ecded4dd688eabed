"""C functions that numba compiles once, on all cores, and that outlive the process.

numba's own cache does the storing: it keeps a function's machine code beside its source file. We
give each function a folder of its own, and pack that into one file. The file is used only if its
name, which covers the function, the libraries and the processor, and its contents match its
checksum. Anything else is compiled afresh.
"""

import hashlib
import os
import pickle
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from uuid import uuid4

import llvmlite
import numba
import numpy as np
import pymc
import pytensor
import scipy
from llvmlite import binding as llvm
from numba.core.ccallback import CFunc
from platformdirs import user_cache_path

from bayesbook.models.sampler import workers

MOST_FILES = 1000
LARGEST_FILE = 20_000_000
WORTH_A_WORKER = 2  # functions; starting a worker takes longer than compiling one

type Files = dict[str, bytes]

_in_memory: dict[str, CFunc] = {}
_lock = threading.RLock()


@dataclass(frozen=True, eq=False)
class Source:
    """`text` defines `function`. `names` gives what else it needs, and is asked only to compile.

    With no `fingerprint` for those names, the function is compiled each time and kept nowhere.
    """

    signature: str
    text: str
    names: Callable[[], dict[str, object]]
    fingerprint: str | None

    @cached_property
    def key(self) -> str:
        parts = self.signature, self.text, self.fingerprint or uuid4(), _toolchain()
        return hashlib.sha256(repr(parts).encode()).hexdigest()


def folder() -> Path:
    """Where compiled functions are kept. It is safe to delete."""
    return Path(os.environ.get("BAYESBOOK_CACHE") or user_cache_path("bayesbook"))


def compiled(sources: Sequence[Source]) -> list[CFunc]:
    """Each function: from memory, from disk, or new. List the slowest to compile first."""
    with _lock:
        stored = {s.key: _in_memory.get(s.key) or _load(s, _read(s)) for s in sources}
        found = {key: function for key, function in stored.items() if function}
        missing = [*{s.key: s for s in sources if s.key not in found}.values()]
        shared = [s for s in missing[1:] if s.fingerprint]
        with workers.offered(_files, shared if len(shared) >= WORTH_A_WORKER else []) as taken:
            # The workers go down the list, and this process comes up it to meet them.
            for source in (*missing[:1], *reversed(missing[1:])):
                if not (function := _load(source, files := taken(source))):
                    function, files = _build(source, source.names())
                found[source.key] = function
                _write(source, files)
        _in_memory.update({s.key: found[s.key] for s in sources if s.fingerprint})
        return [found[s.key] for s in sources]


def _files(source: Source) -> Files:
    return _build(source, source.names())[1]


def _load(source: Source, files: Files | None) -> CFunc | None:
    return _build(source, {}, files)[0] if files else None


def _build(
    source: Source, names: dict[str, object], files: Files | None = None
) -> tuple[CFunc, Files]:
    """The function, and numba's files for it. Given those, numba has nothing to compile."""
    # LLVM finds a function by its name, which must therefore be its own.
    name = f"function_{source.key[:24]}"
    text = source.text.replace("def function(", f"def {name}(")
    with TemporaryDirectory() as scratch, _beside_the_source():
        file, stored = Path(scratch, "source.py"), Path(scratch, "__pycache__")
        file.write_text(text)
        os.utime(file, (0, 0))
        stored.mkdir()
        for each, content in (files or {}).items():
            (stored / each).write_bytes(content)
        scope = {"__name__": __name__, **names}
        exec(compile(text, file, "exec"), scope)
        function = numba.cfunc(source.signature, cache=True)(scope[name])
        return function, {each.name: each.read_bytes() for each in stored.iterdir()}


@contextmanager
def _beside_the_source() -> Iterator[None]:
    elsewhere, numba.config.CACHE_DIR = numba.config.CACHE_DIR, ""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Cannot cache")  # then it leaves no files
            yield
    finally:
        numba.config.CACHE_DIR = elsewhere


@cache
def _toolchain() -> str:
    """All that decides the machine code, apart from the function."""
    versions = [each.__version__ for each in (llvmlite, numba, np, pymc, pytensor, scipy)]
    processor = [
        llvm.get_process_triple(),
        llvm.get_host_cpu_name(),
        llvm.get_host_cpu_features().flatten(),
    ]
    flags = sorted(
        item for item in os.environ.items() if item[0].startswith(("NUMBA_", "PYTENSOR"))
    )
    source = [file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))]
    return hashlib.sha256(
        repr([sys.version, versions, processor, flags, source]).encode()
    ).hexdigest()


def _checksum(source: Source, payload: bytes) -> bytes:
    return hashlib.sha256(source.key.encode() + payload).digest()


def _read(source: Source) -> Files | None:
    path = folder() / f"{source.key}.model"
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    if stored[:32] != _checksum(source, stored[32:]):
        return None
    with suppress(OSError):
        os.utime(path)
    files: Files = pickle.loads(stored[32:])
    return files


def _write(source: Source, files: Files | None) -> None:
    if not (source.fingerprint and files) or len(payload := pickle.dumps(files)) > LARGEST_FILE:
        return
    with suppress(OSError):  # a cache that cannot be written costs only time
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=folder(), delete_on_close=False) as draft:
            draft.write(_checksum(source, payload) + payload)
            draft.close()
            Path(draft.name).replace(folder() / f"{source.key}.model")
        by_last_use = sorted(folder().glob("*.model"), key=lambda file: file.stat().st_mtime)
        for old in by_last_use[:-MOST_FILES]:
            old.unlink()

"""Writing files so that a failure never damages an earlier result."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from bayesbook.analytic.errors import InputError


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once it has been written in full."""
    with together(path.parent) as drafts:
        yield drafts / path.name


@contextmanager
def together(
    folder: Path, before_moving: Callable[[Path], None] = lambda drafts: None
) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` once all are written in full.

    No other run changes `folder` between the call of `before_moving` and the move.
    """
    with _scratch_folder(folder) as drafts:
        yield drafts
        for draft in drafts.iterdir():
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
        with _locked(folder):
            before_moving(drafts)
            for draft in sorted(drafts.iterdir()):
                draft.replace(folder / draft.name)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Where the system can lock a folder, two runs that end together do not mix their files."""
    with ExitStack() as cleanup:
        with suppress(ImportError, OSError):
            import fcntl

            cleanup.callback(os.close, handle := os.open(folder, os.O_RDONLY))
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def require_writable(folder: Path) -> None:
    """Refuse now, before any long work, a folder that could not take the results."""
    with together(folder):
        pass


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=parent, prefix=".writing-") as folder:
            yield Path(folder)
    except OSError as error:
        cause = "that name is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(
            f"cannot write in {parent}: {cause or error}; free some space or choose another --out"
        ) from error

"""Traces that xarray wrote: NetCDF, classic or not, and Zarr, as a folder or a zip."""

import zipfile
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import Any

import xarray as xr

from bayesbook.analytic.errors import InputError
from bayesbook.comparisons.verdict.draws import Trace, entries
from bayesbook.tables import limits
from bayesbook.tables.sources import signature
from bayesbook.tables.spelling import listed

# Even the labels of the draws stay on disk until the size is known to be safe.
_LAZY: dict[str, Any] = dict.fromkeys(
    ["decode_times", "decode_timedelta", "create_default_indexes"], False
)
_ZARR: dict[str, Any] = _LAZY | {"engine": "zarr", "consolidated": False}
_ZARR_GROUP = ("zarr.json", ".zgroup")


def read_store(path: Path, source: str) -> Trace | None:
    """The trace in memory, or None if the file is of some other kind."""
    try:
        with ExitStack() as stack:
            tree = _open(path, source, stack)
            is_zarr = path.is_dir() or signature(path).startswith(b"PK")
            return None if tree is None else _load(stack.enter_context(tree), source, is_zarr)
    except InputError:
        raise
    except (
        OSError,
        ValueError,
        LookupError,
        RuntimeError,
        TypeError,
        AttributeError,
        zipfile.BadZipFile,
    ) as error:
        raise InputError(
            f"{source} is damaged, incomplete or not ArviZ's NetCDF or Zarr ({error}); "
            "save it again with idata.to_netcdf()"
        ) from error


def _open(path: Path, source: str, stack: ExitStack) -> xr.DataTree | None:
    if path.is_dir():
        if not any((path / name).is_file() for name in _ZARR_GROUP):
            raise InputError(f"{source} is a folder, but no Zarr store; name the trace files in it")
        return xr.open_datatree(path, **_ZARR)
    if (start := signature(path)[:4]) == b"CDF\x05":
        raise InputError(f"{source} is NetCDF's CDF-5 format; convert it with nccopy -k nc4")
    if start == b"\x89HDF":
        return xr.open_datatree(path, engine="h5netcdf", phony_dims="sort", **_LAZY)
    if start in (b"CDF\x01", b"CDF\x02"):  # classic NetCDF, which has no groups
        dataset = xr.open_dataset(path, engine="scipy", mmap=False, **_LAZY)
        return xr.DataTree(stack.enter_context(dataset))
    if start == b"PK\x03\x04" and zipfile.is_zipfile(path):
        members = map(PurePosixPath, stack.enter_context(zipfile.ZipFile(path)).namelist())
        if groups := [each.parent.parts for each in members if each.name in _ZARR_GROUP]:
            from zarr.storage import ZipStore

            store: Any = stack.enter_context(ZipStore(path, mode="r"))
            root = min(groups, key=len)
            return xr.open_datatree(store, group="/".join(root) or None, **_ZARR)
    return None


def _load(tree: xr.DataTree, source: str, is_zarr: bool) -> Trace:
    found = entries(tree) if "posterior" in tree.children or tree.data_vars else {}
    if is_zarr:  # it stores no order of its variables, and lists them in an arbitrary one
        found = dict(sorted(found.items()))
    drawn = [each for each in found.values() if {"chain", "draw"} <= set(each.dims) and each.size]
    if not drawn:
        groups = f"its groups are {listed(tree.children)}" if tree.children else "it has no groups"
        raise InputError(
            f"{source} has no posterior draws with the dimensions chain and draw ({groups}); "
            "save the result of sampling with idata.to_netcdf()"
        )
    if len({(each.sizes["chain"], each.sizes["draw"]) for each in drawn}) > 1:
        raise ValueError("its sample_stats and its posterior differ in length")
    require_small(sum(each.size for each in found.values()), source)
    return Trace.of({name: each for name, each in found.items() if each.size})


def require_small(numbers: int, source: str) -> None:
    remedy = "thin it, or save only the variables to check"
    limits.require(numbers, limits.CELLS, "numbers", source, remedy)

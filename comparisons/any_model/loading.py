"""Finding a user's model: in a file, behind a function, or inside Bambi."""

import inspect
import os
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING

from bayesbook.analytic.errors import InputError, nearest

if TYPE_CHECKING:
    import pymc as pm

MAX_SCALAR_COUNT = 100_000


@dataclass(frozen=True, eq=False)
class UserModel:
    """A PyMC model, what to call it, and the other `names` of the `file` that held it."""

    model: "pm.Model"
    name: str = "model"
    file: str | None = None
    names: Mapping[str, object] = field(default_factory=dict)


def is_model(given: object) -> bool:
    """Whether this stands for a model of the user's own, and not for a scenario."""
    if isinstance(given, str | os.PathLike):
        return _split(given)[0].suffix.lower() == ".py"
    return isinstance(given, UserModel) or is_built(given) or callable(given)


def load(given: object) -> UserModel:
    """A private copy, from `FILE.py[:NAME]`, a PyMC or Bambi model, or a function for one."""
    if isinstance(given, UserModel):
        return given
    if not isinstance(given, str | os.PathLike):
        model = _built(given, getattr(given, "__name__", "the model"))
        return UserModel(model, getattr(given, "__name__", getattr(given, "name", "")) or "model")
    path, name = _split(given)
    names = run_file(path)
    models = [k for k, v in names.items() if is_built(v) and not k.startswith("_")]
    if not name and "model" not in names and len({id(names[k]) for k in models}) != 1:
        raise InputError(
            f"{path} has several models ({', '.join(models)}); choose one, as {path}:{models[0]}"
            if models
            else f"{path} has no model; call it `model`, or name its function as {path}:NAME"
        )
    chosen = name or ("model" if "model" in names else models[0])
    if chosen not in names:
        own = [
            k for k, v in names.items() if k in models or getattr(v, "__module__", "") == path.stem
        ]
        raise InputError(f"{path} has nothing called {chosen}; {nearest(chosen, own or ['model'])}")
    with users_code(path):
        model = _built(names[chosen], f"{chosen} in {path}")
    return UserModel(model, path.stem + (f"-{name}" if name else ""), path.name, names)


def run_file(path: Path) -> dict[str, object]:
    """Run a user's Python file as an import would, and return the names that it defines."""
    if not path.is_file():
        raise InputError(f"cannot read {path}: there is no such file; check the path")
    with users_code(path):
        return runpy.run_path(
            str(path), run_name=path.stem if path.stem not in sys.modules else None
        )


@contextmanager
def users_code(path: Path) -> Iterator[None]:
    """The file can import its neighbours. What it prints is a note, and an error is bad input."""
    sys.path.append(folder := str(path.resolve().parent))
    try:
        with redirect_stdout(sys.stderr):
            yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        line = frames[-1].lineno if frames else getattr(error, "lineno", None)
        text = str(error).strip().partition("\n")[0][:300]
        place = f"{path}, line {line}" if line else path
        raise InputError(f"{place}: {type(error).__name__}: {text}; fix the file") from error
    finally:
        sys.path.remove(folder)


def _split(given: str | os.PathLike[str]) -> tuple[Path, str]:
    file, _, name = str(given).rpartition(":")
    return (Path(file), name) if file.lower().endswith(".py") else (Path(given), "")


def is_built(given: object) -> bool:
    """A library that was never imported made nothing, so this imports neither."""
    classes = {"pymc.model.core": "BaseModel", "bambi": "Model"}
    return isinstance(
        given,
        tuple(getattr(sys.modules[k], name) for k, name in classes.items() if k in sys.modules),
    )


def _built(given: object, what: str) -> "pm.Model":
    if callable(given) and not is_built(given):
        given = _called(given, what)
    if not is_built(given):
        raise InputError(
            f"{what} gives a {type(given).__name__}, not a model; give a pm.Model, a bambi.Model, "
            "or a function that returns one"
        )
    from bayesbook.comparisons.any_model import from_bambi, graphs, model_copy
    from bayesbook.models.sampler.compiling import float64

    with float64():
        copy = from_bambi.pymc_model if hasattr(given, "formula") else model_copy.copy_model
        model = copy(given)
        scalar_count = sum(map(prod, graphs.compute_shapes(model.free_RVs)))
    if not model.free_RVs:
        raise InputError(f"{what} has no unknowns, so there is nothing to infer; add a prior")
    if scalar_count > MAX_SCALAR_COUNT:
        raise InputError(
            f"a model can have at most {MAX_SCALAR_COUNT:,} unknowns, and {what} has "
            f"{scalar_count:,}; test a smaller version of it, such as one with fewer groups"
        )
    return model


def _called(function: Callable[..., object], what: str) -> object:
    try:
        inspect.signature(function).bind()
    except TypeError as error:
        raise InputError(
            f"{what} needs arguments ({error}); give it a function with none"
        ) from None
    return function()

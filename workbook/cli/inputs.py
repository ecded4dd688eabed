"""The options that describe data and priors, and their translation to the Python keywords."""

import re
import runpy
import traceback
from collections.abc import Callable, Container, Iterable
from pathlib import Path
from typing import Any

import click

from bayesbook.analytic.errors import InputError
from bayesbook.cli import options

type Command = Callable[..., Any]


def stack(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several options as one decorator."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _run_plugins(ctx: click.Context, option: click.Parameter, paths: tuple[str, ...]) -> None:
    """Run each file once, however often it is named."""
    ctx.meta["plugins"] = plugins = [*{Path(path).resolve(): path for path in paths}.values()]
    for plugin in plugins:
        try:
            runpy.run_path(plugin)
        except (Exception, SystemExit) as error:
            unplaced = f"cannot run the plugin {plugin}: {error}; give a file of Python source"
            raise InputError(plugin_fault(error, [plugin]) or unplaced) from error


def plugin_fault(error: BaseException, plugins: Container[str]) -> str | None:
    """A message with the file and the line, if the error arose in the code of a plugin."""
    # Only as text does a traceback also cover a syntax error, or an error in a worker process.
    places = re.findall(r'File "(.+)", line (\d+)', "".join(traceback.format_exception(error)))
    for file, line in reversed(places):
        if file in plugins:
            text = error.msg if isinstance(error, SyntaxError) else " ".join(str(error).split())
            return f"{file}, line {line}: {type(error).__name__}: {text}; fix the plugin"
    return None


data_and_priors = stack(
    click.argument("file", required=False, type=click.Path(path_type=Path, allow_dash=True)),
    click.option("--y", metavar="COLUMN", multiple=True, help="The column of outcomes."),
    options.predictors,
    click.option("--formula", metavar="TERMS", help='Such as "y ~ a + I(a**2) + a:b".'),
    click.option("--no-intercept", is_flag=True, help="Fit a regression through the origin."),
    click.option("--data", metavar="VALUES", help="The outcomes themselves: HHTTH, or 1,2,3."),
    click.option("--successes", type=int, help="A count of heads, in place of the flips."),
    click.option("--trials", metavar="COLUMN|N", help="What the successes are out of."),
    click.option("--exposure", metavar="COLUMN", help="The time or the area behind each count."),
    click.option("--counts", metavar="COLUMN", help="How many observations a row stands for."),
    click.option("--se", metavar="COLUMN", help="The outcomes' known standard errors."),
    click.option("--by", metavar="COLUMN", help="The group of each row."),
    click.option("--event", metavar="LABEL", help="Which of the outcome's two labels counts as 1."),
    click.option(
        "--derive",
        metavar="NAME=EXPRESSION",
        multiple=True,
        help="A function of the unknowns; repeatable.",
    ),
    click.option("--sigma", type=float, help="The noise sd, if it is known."),
    click.option("--prior", metavar="NAME=FAMILY(...)", multiple=True, help="A prior; repeatable."),
    click.option("--coin", metavar="BIAS=PRIOR", multiple=True, help="One coin of coin-bias."),
    click.option(
        "--prior-from",
        type=click.Path(path_type=Path),
        help="A JSON result whose posterior is this run's prior.",
    ),
    click.option(
        "--plugin",
        type=click.Path(exists=True, dir_okay=False),
        multiple=True,
        callback=_run_plugins,
        expose_value=False,
        help="Run this Python file first, to declare your own priors or scenarios.",
    ),
)


AS_TYPED = (
    "successes",
    "trials",
    "exposure",
    "counts",
    "se",
    "by",
    "event",
    "formula",
    "sigma",
    "prior_from",
)


def any_given(given: dict[str, Any]) -> bool:
    """Whether any option describes data or a prior."""
    flags = [given[k] for k in ("x", "y", "no_intercept", "prior", "coin", "derive")]
    return any(flags) or any(given[name] is not None for name in ("data", *AS_TYPED))


def keywords(given: dict[str, Any]) -> dict[str, Any]:
    """`data` and the other keywords of `exact`, from the values of `data_and_priors`."""
    from bayesbook.api.reading import Names, Typed

    if given["file"] and given["data"] is not None:
        raise InputError("the data are given twice, as FILE and as --data; drop one")
    for name in ("y", "x", "formula", "by"):
        if given[name] and not given["file"]:
            raise InputError(f"--{name} names columns of a table; give its FILE after the scenario")
    return {
        "data": given["file"] if given["data"] is None else Typed(given["data"]),
        "y": given["y"][0] if len(given["y"]) == 1 else Names(given["y"]) or None,
        "x": list(given["x"]) or None,
        "intercept": not given["no_intercept"],
        "priors": priors(given["prior"]),
        "coins": _coins(given["coin"]),
        "derive": list(given["derive"]) or None,
        **{name: given[name] for name in AS_TYPED},
    }


def priors(texts: Iterable[str]) -> dict[str, str]:
    """
    >>> priors(["weights[group=b] = Normal(mu=0)", "sigma ~ HalfNormal(1)"])
    {'weights[group=b]': 'Normal(mu=0)', 'sigma': 'HalfNormal(1)'}
    """
    found: dict[str, str] = {}
    for text in texts:
        if not (parts := re.fullmatch(r"\s*(\w+(?:\[.*?\])?)\s*[=~]\s*(.+)", text, re.DOTALL)):
            raise InputError(f'cannot read the prior {text[:80]!r}; write "theta=Beta(2, 2)"')
        if parts[1] in found:
            raise InputError(f"{parts[1]} has two priors; keep one, or see `bayesbook priors`")
        found[parts[1]] = parts[2]
    return found


def renames(texts: Iterable[str]) -> dict[str, str]:
    """
    >>> renames(["alpha = intercept", "b=weights[group=b]"])
    {'alpha': 'intercept', 'b': 'weights[group=b]'}
    """
    found: dict[str, str] = {}
    for text in texts:
        theirs, _, ours = map(str.strip, text.partition("="))
        if not (theirs and ours):
            raise InputError("--rename takes THEIRS=OURS, as in --rename beta=weights")
        if theirs in found or ours in found.values():
            raise InputError(
                f"--rename names {theirs if theirs in found else ours} twice; keep one"
            )
        found[theirs] = ours
    return found


def _coins(texts: Iterable[str]) -> dict[float, float]:
    from bayesbook.analytic.priors.parsing import parse_number

    coins: dict[float, float] = {}
    for text in texts:
        if len(numbers := [parse_number(part) for part in text.split("=")]) != 2 or None in numbers:
            raise InputError(f"cannot read the coin {text[:80]!r}; write --coin 0.7=0.4")
        if numbers[0] in coins:
            raise InputError(f"the coin {numbers[0]} is given twice; add up its probabilities")
        coins[numbers[0]] = numbers[1]  # type: ignore[index, assignment]
    return coins

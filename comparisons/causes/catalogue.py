"""Every known mistake that changes the density: in priors, Jacobians, likelihoods and data."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import combinations, product

import numpy as np

from bayesbook.analytic.rows import Array
from bayesbook.comparisons.causes.in_priors import SD_POWERS, of_priors
from bayesbook.comparisons.causes.mistakes import COMMON, RARE, UNUSUAL, Kind, Mistake, Number
from bayesbook.comparisons.causes.terms import Evaluated, LikelihoodTerm, PriorTerm, Term, Terms

PRIOR_ALONE = "the prior alone: was the likelihood left out, or are these draws of the prior?"
JACOBIANS = {
    -1: (COMMON, "without the Jacobian of {}: was it sampled on a log or logit scale without one?"),
    1: (
        COMMON + 0.5,
        "with the Jacobian of {} counted twice: is it added both by hand and for you?",
    ),
    -2: (RARE, "with the Jacobian of {} subtracted: is its sign wrong?"),
}
RESCALINGS: Mapping[str, tuple[float, Callable[[Array], Array]]] = {
    "centred": (COMMON, lambda x: x - x.mean(axis=0)),
    "standardised": (COMMON, lambda x: (x - x.mean(axis=0)) / x.std(axis=0)),
    "standardised by the sample sd": (COMMON, lambda x: (x - x.mean(0)) / x.std(0, ddof=1)),
    "divided by the sd": (UNUSUAL, lambda x: x / x.std(axis=0)),
    "scaled to run from 0 to 1": (UNUSUAL, lambda x: (x - x.min(axis=0)) / np.ptp(x, axis=0)),
    "with the sign reversed": (UNUSUAL, np.negative),
    "in logs": (UNUSUAL, np.log),
    "in reverse order": (UNUSUAL, lambda x: x[::-1]),
    "sorted": (UNUSUAL, lambda x: np.sort(x, axis=0)),
}
POWERS = {2: "{}²", 0.5: "√{}", -2: "1/{}²", -0.5: "1/√{}", -1: "1/{}", 0: "1"}
UNITS = (0.001, 0.01, 0.1, 10, 100, 1000)
SPLITS = (70, 75, 80, 90)  # the percentages that people train on
MOST_ROWS, MOST_PAIRS, MOST_COLUMNS = 200, 10**5, 6


def catalogue(terms: Terms) -> list[Mistake]:
    """The most probable first."""
    found = [*of_priors(terms), *_of_jacobians(terms), *_of_powers(terms), *_of_sds(terms)]
    for term in terms.likelihoods:
        if term.y is not None:
            found += [*_of_rows(term, term.y), *_of_data(term, term.y)]
    return sorted(found, key=lambda each: each.least_cost)


def _of_jacobians(terms: Terms) -> Iterator[Mistake]:
    def change(group: list[PriorTerm], weight: int, at: Evaluated) -> dict[Term, Array]:
        return {t: at.each[t] + weight * t.log_jacobian(at.values) for t in group if t.log_jacobian}

    bounded = [term for term in terms.priors if term.log_jacobian]
    for group in [[term] for term in bounded] + [bounded] * (len(bounded) > 1):
        name = group[0].name if len(group) == 1 else None
        for weight, (cost, text) in JACOBIANS.items():
            text = f"the density {text.format(name or 'each bounded unknown')}"
            yield Mistake("jacobian", name, cost, text, partial(change, group, weight))


def _of_powers(terms: Terms) -> Iterator[Mistake]:
    """A likelihood, or the whole density, with a weight other than 1."""

    def change(group: list[Term], at: Evaluated, power: float) -> dict[Term, Array | float]:
        return {term: power * at.each[term] if power else 0.0 for term in group}

    def of(group: list[Term], name: str, n: int) -> Iterator[Mistake]:
        known = {
            0: PRIOR_ALONE if len(group) == len(terms.likelihoods) else f"the model without {name}",
            2: f"{name} to the power 2: is every row there twice?",
            0.5: f"{name} to the power 0.5: was it halved, or tempered?",
        }
        if n > 2:
            known[1 / n] = f"{name} to the power 1/{n}: was it averaged over the rows, not summed?"
            known[n] = f"{name} to the power {n}: was its sum added once for each row?"
        for power, text in known.items():
            yield Mistake("likelihood", None, COMMON, text, partial(change, group, power=power))
        says = (name.replace("{", "{{").replace("}", "}}") + " to the power {:g}").format
        yield Mistake("likelihood", None, COMMON + 0.3, says, partial(change, group), [Number(1)])

    sizes = {term: 0 if term.y is None else len(term.y) for term in terms.likelihoods}
    if sizes:
        yield from of([*sizes], "the likelihood", sum(sizes.values()))
    for term, n in sizes.items() if len(sizes) > 1 else ():
        yield from of([term], f"the likelihood term {term.name}", n)

    for power in {2, max(sum(sizes.values()), 2)} if sizes else ():
        text = f"the prior to the power {power}: was it added twice, or once for each row?"
        yield Mistake("prior", None, UNUSUAL, text, partial(change, [*terms.priors], power=power))

    def tempered(transformed: bool, at: Evaluated, temperature: float) -> dict[Term, Array | float]:
        found = change([*at.each], at, 1 / temperature)
        for term in terms.priors:
            if transformed and term.log_jacobian:
                found[term] = found[term] + (1 / temperature - 1) * term.log_jacobian(at.values)
        return found

    says = "the posterior at temperature {:.3g}: was its log density scaled, or a hot chain kept?"
    for transformed in {False, any(term.log_jacobian for term in terms.priors)}:
        does = partial(tempered, transformed)
        yield Mistake("sampler", None, COMMON - 1, says.format, does, [Number(1)])
        for temperature in (2, 0.5):  # a factor of ½ forgotten, or applied twice
            text, fixed = says.format(temperature), partial(does, temperature=temperature)
            yield Mistake("sampler", None, COMMON + 0.3, text, fixed)


def _of_sds(terms: Terms) -> Iterator[Mistake]:
    """The sd of the outcomes, or one that is itself unknown, misread."""

    for term in (each for each in (*terms.priors, *terms.likelihoods) if each.sd):
        kind: Kind = "prior" if isinstance(term, PriorTerm) else "likelihood"
        unknown = term.name if kind == "prior" else term.sd
        for power, question in (SD_POWERS | {0: "was the sd left at its default of 1?"}).items():
            text = f"an sd of {POWERS[power].format(term.sd)} for {term.name}: {question}"
            cost = COMMON + 0.1 * (power != 2)
            yield Mistake(kind, unknown, cost, text, partial(_with, term, power=power))
        # −n log σ − Σ r² / σ² is, but for a constant, the log density with an sd of σ/√2.
        text = f"an sd of {term.sd}/√2 for {term.name}: is the ½ missing from the exponent?"
        yield Mistake(kind, unknown, COMMON + 0.2, text, partial(_with, term, factor=0.5**0.5))


def _with(term: Term, at: Evaluated, /, **data: object) -> dict[Term, Array]:
    return {term: term.log_density(at.values, **data)}


def _of_rows(term: LikelihoodTerm, y: Array) -> Iterator[Mistake]:
    """Rows lost or repeated."""

    def added(weight: float, at: Evaluated, **data: object) -> dict[Term, Array]:
        return {term: at.each[term] + weight * term.log_density(at.values, **data)}

    def lost(cost: float, which: str, rows: Array) -> Iterator[Mistake]:
        if 0 < len(rows) < n:
            text = (
                f"{term.name} without {which}: {'were they' if len(rows) > 1 else 'was it'} lost?"
            )
            yield Mistake("likelihood", None, cost, text, partial(added, -1, rows=rows))

    n = len(y)
    every = np.arange(n)
    table = np.column_stack([each.reshape(n, -1) for each in (y, *term.x.values())])
    _, firsts, counts = np.unique(table, axis=0, return_index=True, return_counts=True)
    yield from lost(COMMON, "its last row", every[-1:])
    yield from lost(COMMON + 0.5, "its first row", every[:1])
    for which, rows in {
        "the second half of its rows": every[n // 2 :],
        "the first half of its rows": every[: n // 2],
        "every second row": every[1::2],
        **{f"the last {100 - kept}% of its rows": every[n * kept // 100 :] for kept in SPLITS},
        "any row but the first": every[1:],
        "any row but the last": every[:-1],
        "its zeros": every[table[:, 0] == 0],
        "the rows that repeat another": np.setdiff1d(every, firsts),
    }.items():
        yield from lost(RARE, which, rows)
    for row, count in zip(firsts, counts, strict=True) if len(firsts) <= MOST_ROWS else ():
        like = f"a row like row {row + 1}" if count > 1 else f"row {row + 1}"
        if count > 1 or 0 < row < n - 1:
            yield from lost(COMMON + np.log(n / count), like, every[[row]])
    if np.isin(y, (0, 1)).all():
        text = (
            f"each 0 or 1 read as the successes in {n} trials: was a Binomial given single flips?"
        )
        yield Mistake("likelihood", None, UNUSUAL, text, partial(added, n - 1, y=0 * y))
    if term.x and n**2 <= MOST_PAIRS:

        def paired(at: Evaluated) -> dict[Term, Array]:
            outcomes, counts = np.unique(y, return_counts=True)
            each = [term.log_density(at.values, y=np.full_like(y, one)) for one in outcomes]
            return {term: counts @ np.array(each)}

        text = (
            "every outcome paired with every row's predictors: was (n, 1) broadcast against (n,)?"
        )
        yield Mistake("likelihood", None, UNUSUAL, text, paired)


def _of_data(term: LikelihoodTerm, y: Array) -> Iterator[Mistake]:
    """Columns recoded, rescaled, reordered or exchanged."""

    def mistake(cost: float, text: str, **data: Array | Mapping[str, Array]) -> Mistake:
        return Mistake("data", None, cost, f"the data with {text}", partial(_with, term, **data))

    if y.ndim == 1 and ((y >= 0) & (y <= term.trials)).all():
        text = f"{term.name} reversed: is the other outcome coded as 1?"
        yield mistake(COMMON, text, y=term.trials - y)
    x = term.x
    few = [*x] if len(x) <= MOST_COLUMNS else []
    for how, (cost, rescaled) in RESCALINGS.items():
        new = {name: rescaled(column) for name, column in x.items()}
        new = {name: column for name, column in new.items() if np.isfinite(column).all()}
        outcome = rescaled(y)
        if len(new) > 1:
            yield mistake(cost, f"the predictors {how}", x={**x, **new})
        for name in (name for name in few if name in new):
            yield mistake(cost + np.log(len(x)), f"{name} {how}", x={**x, name: new[name]})
        if np.isfinite(outcome).all():
            yield mistake(cost + 0.5, f"{term.name} {how}", y=outcome)
            if new and cost == COMMON:
                yield mistake(UNUSUAL, f"all its columns {how}", y=outcome, x={**x, **new})
    for name, factor in product(few, UNITS):
        yield mistake(RARE + 1, f"{name} times {factor:g}", x={**x, name: factor * x[name]})
    for a, b in combinations(few, 2):
        if x[a].shape == x[b].shape:
            yield mistake(RARE, f"{a} and {b} exchanged", x={**x, a: x[b], b: x[a]})
    for name in (name for name in few if x[name].shape == y.shape):
        yield mistake(RARE, f"{name} and {term.name} exchanged", y=x[name], x={**x, name: y})

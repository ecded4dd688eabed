"""Rows that summarise other rows, known by their arithmetic together with their place and label.

The less a row's label and place say, the more its arithmetic must. So 1, 2, 3 stays data, and so
does the category "Average". A few last rows below a blank one must look like the rest of the data.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from itertools import product

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array
from bayesbook.tables.spelling import quoted
from bayesbook.tables.table import Column, Table, codes, is_text, missing, row
from bayesbook.tables.values import mostly_numbers, reading

_TOTAL = (
    "(?:sub|grand)?[ -]?total(?:s|e|es|t)?|totaal|totaux|sum|(?:zwischen|gesamt)?summe"
    "|(?:ins)?gesamt|somme|somma|summa|suma|soma|razem|celkem|yhteensä|toplam|итого|всего"
    "|合計|合计|总计|小計|합계"
)
_SD = r"sd|s\.d|std|stdev|stddev|deviation|standardabweichung|écart.type|desviación"
_CV = r"cv|c\.v|rsd|variation"
_MEAN = (
    "mean|average|avg|mittel(?:wert)?|durchschnitt|moyenne|m[eé]dia|promedio|gemiddelde?|średnia"
    "|среднее|平均"
)
_STATISTICS: dict[str, tuple[Callable[[Array], float], str]] = {  # each with the words for it
    "total": (np.sum, f"{_TOTAL}|all|overall"),
    "mean": (np.mean, f"{_TOTAL}|all|overall|{_MEAN}"),
    "median": (np.median, "m[eé]dian[ae]?"),
    "sd": (partial(np.std, ddof=1), _SD),
    "population sd": (np.std, _SD),
    "standard error": (lambda v: float(np.std(v, ddof=1) / np.sqrt(len(v))), "se|sem|error"),
    "variance": (partial(np.var, ddof=1), "var|variance|varianz"),
    "minimum": (np.min, "min|minimum|mínimo"),
    "maximum": (np.max, "max|maximum|máximo"),
    "range": (np.ptp, "range|spannweite|étendue|rango"),
    "coefficient of variation": (lambda v: float(np.std(v, ddof=1) / np.mean(v)), _CV),
    "percent coefficient of variation": (
        lambda v: float(100 * np.std(v, ddof=1) / np.mean(v)),
        _CV,
    ),
    "count": (len, f"n|count|anzahl|nombre|{_TOTAL}"),
}
_WORDS = {name: words for name, (_, words) in _STATISTICS.items()}
_LABEL = r"(?i)(?:^|[ (_*%-])(?:{})(?:$|[ :.()=_*%])"
_JARGON = (  # statistics that are computed in several ways, and that nothing else is called
    r"\d\d ?% ?c\.?[il]|ci ?\(?\d\d|confidence (?:interval|level|limit)|iqr|skewness|kurtosis"
    r"|(?:%|percent|percentage|pct\.?) ?(?:change|diff|difference|increase|decrease)|change ?\(?%"
)
_ANY_LABEL = _LABEL.format("|".join([*_WORDS.values(), _JARGON]))
_UNMISTAKABLE = re.compile(rf"(?i)(?:{_TOTAL}|mean)[ :.]*(?:\(.*\))?|.*(?:{_JARGON}).*")
_MOST_TRIED = 20
_MOST_SET_APART = 12  # rows; a longer block is data
_FAR = 4  # ranges of the other values, between their median and a value that is not one of them


def refuse_summary_rows(table: Table) -> None:
    """Raise an error that names a summary row, if the table has one."""
    if len(table.frame) < 3:
        return
    mark = "," if table.marks == {","} else "."
    numeric = [column for column in table.columns if _holds_numbers(column)]
    values = [reading(c, mark) if is_text(c) else c.to_numpy() for c in numeric]
    measured = [v for c, v in zip(numeric, values, strict=True) if not table.is_index(c)]
    with np.errstate(all="ignore"):  # an infinite value is refused later, with its own message
        found = next(_summaries(table.columns, measured), None)
        words = [c for c in table.columns if not any(c is each for each in numeric)]
        apart = next(_set_apart(table.frame.index.to_numpy(), words, measured), None)
    if found:
        raise InputError(
            f"{row(table.columns[0], found[0])} of {table.source} looks like a summary, not an "
            f"observation: {found[1]}; delete every such row, or if it is an observation, "
            "give it another label or place"
        )
    if apart:
        raise InputError(
            f"{row(table.columns[0], apart[0])} of {table.source} is set apart from the rows "
            f"above, and looks like a summary or a note: {apart[1]}; delete what is below the "
            "table, or if those rows are observations, the blank row or comment above them"
        )


def _holds_numbers(column: Column) -> bool:
    """Judged by the first rows, since a long column of IDs takes long to judge."""
    return not is_text(column) or mostly_numbers(column.head(200).cat.remove_unused_categories())


def _summaries(columns: Sequence[Column], numbers: list[Array]) -> Iterator[tuple[int, str]]:
    """The position of each summary row, and what gives it away."""
    size = len(columns[0])
    groups = [group for column in columns if is_text(column) for group in _labelled(column)]
    for column in [columns[0], *filter(is_text, columns[1:])]:
        if 0 < 2 * len(places := np.flatnonzero(missing(column))) < size:
            groups += [("", places), *([("", places[-1:])] if places[-1] == size - 1 else [])]
    # Other summaries must be left out of the arithmetic, but a repeated label may be a category.
    single, every = np.zeros((2, size), dtype=bool)
    for _, places in groups:
        single[places] |= len(places) == 1
        every[places] = True
    for label, places in groups:
        own = single.copy()
        own[places] = True
        for aside in [own] if (own == every).all() else [own, every]:
            if reason := _reason(label, places, aside, numbers):
                yield int(places[0]), reason
    for place in (size - 1, size - 2, size - 3, 0):
        others = slice(place) if place else slice(1, None)
        if statistic := _beyond_chance([(v[place], v[others]) for v in numbers], top=not place):
            yield place, f"it holds the {statistic} of the other rows"


def _set_apart(
    lines: Array, words: list[Column], numbers: list[Array]
) -> Iterator[tuple[int, str]]:
    """The first odd row of each short last block that has more odd rows than ordinary ones."""
    size, starts = len(lines), np.flatnonzero(np.diff(lines) > 1) + 1
    before = np.diff(starts, prepend=0)
    for start in starts[(size - starts < before.clip(max=_MOST_SET_APART + 1)) & (starts > 2)]:
        odd, ordinary = [], 0
        for place in range(start, size):
            held = _statistics_held(place, start, numbers)
            # Ordinary values often equal one of these, so such a row counts for neither side.
            telling = [
                name for name in held if name not in ("median", "minimum", "maximum", "range")
            ]
            if reason := _unlike(place, start, words, numbers):
                odd.append((place, reason))
            elif telling:
                odd.append((place, f"it holds the {telling[0]} of those rows"))
            elif not held:
                outside = [
                    not ((v[:start] <= v[place]).any() and (v[:start] >= v[place]).any())
                    for v in numbers
                ]
                ordinary += not all(outside)
        if len(odd) > ordinary:
            yield odd[0]


def _statistics_held(place: int, start: int, numbers: list[Array]) -> list[str]:
    """Those of the rows above `start` that at least half of this row's numbers are."""
    filled = [column for column in numbers if not np.isnan(column[place])]
    # Among small counts, some statistic rounds to almost any of them.
    rare = [v for v in filled if v[place] % 1 or (v[:start] == v[place]).sum() < 2]
    fits = {k: sum(_fits(v[place], v[:start], k, 3) for v in rare) for k in _STATISTICS}
    return [name for name, count in fits.items() if count and 2 * count >= len(filled)]


def _unlike(place: int, start: int, words: list[Column], numbers: list[Array]) -> str | None:
    """How a row differs in form or size from all those above `start`."""
    absent = [*map(missing, words), *map(np.isnan, numbers)]
    if any(each[place] and not each[:start].any() for each in absent):
        return "it lacks a number or a label that they all have"
    labelled = [column for column in words if codes(column)[place] >= 0]
    if any((codes(column) == codes(column)[place]).sum() > 1 for column in labelled):
        return None  # one of a group
    for column in labelled:
        label, longest = column.iloc[place], column.iloc[:start].str.len().fillna(0).max()
        if len(label) > 2 * longest + 1 or re.search(_ANY_LABEL, label):
            return f"{quoted(label)} is unlike their labels"
    far = [
        abs(v[place] - np.median(above)) > _FAR * np.ptp(above) > 0
        for v in numbers
        if len(above := v[:start][~np.isnan(v[:start])])
    ]
    if any(far) and len(numbers[0]) - start <= 2 and 2 * sum(far) >= len(far):
        return "its numbers are far from theirs"
    return None


def _labelled(column: Column) -> Iterator[tuple[str, Array]]:
    """The first and last labels that name a statistic, each with the positions of its rows."""
    labels = column.dtype.categories
    found = np.flatnonzero(labels.str.contains(_ANY_LABEL))
    for code in np.union1d(found[:_MOST_TRIED], found[-_MOST_TRIED:]):
        if len(places := np.flatnonzero(codes(column) == code)):
            yield labels[code], places


def _reason(label: str, places: Array, aside: Array, numbers: list[Array]) -> str | None:
    """Why the rows with this label, which may be blank, are summaries of those not set `aside`."""
    if len(data := np.flatnonzero(~aside)) <= len(places):
        return None
    named = [name for name in _WORDS if re.search(_LABEL.format(_WORDS[name]), label or "all")]
    if len(places) == 1 and places[0] > data[-1] and _UNMISTAKABLE.fullmatch(label):
        return f"it is labelled {label!r}"
    if len(places) == 1 and data[0] < places[0] < data[-1]:  # only a subtotal is likely there
        named = [name for name in named if name == "total"]
    fewest = 3 if not label else 1 if len(places) > 1 and "total" in named else 2

    def statistic_at(place: int) -> str | None:
        """Of all the data, or of the unbroken run of data above or below."""
        run, at = np.cumsum(aside)[data], int(np.searchsorted(data, place))
        spans = data, data[run == run[max(at - 1, 0)]], data[run == run[min(at, len(run) - 1)]]
        filled = [column for column in numbers if not np.isnan(column[place])]
        for name, rows in product(named, spans):
            fits = sum(_fits(column[place], column[rows], name, fewest) for column in filled)
            if fits and 2 * fits >= len(filled):
                return str(name)
        return None

    found = [statistic_at(place) for place in places[:5]] if named else []
    if 3 * found.count(None) >= len(found):
        return None
    has = f"is labelled {label!r}" if label else "has no label"
    return f"it {has}, and holds the {next(filter(None, found))} of other rows"


def _fits(value: float, others: Array, statistic: str, fewest: int) -> bool:
    """Whether the value is that statistic of the others, as far as its digits show."""
    others = others[~np.isnan(others)]
    if len(others) < fewest or not np.isfinite(value) or not value:
        return False
    if value == 1 and np.isin(others, (0, 1)).all():  # any flip is some statistic of other flips
        return False
    rounding = min(0.5 * 10.0 ** -_decimals(value), 0.05 * abs(value))
    return bool(abs(_STATISTICS[statistic][0](others) - value) <= rounding + 1e-12 * abs(value))


def _decimals(value: float) -> int:
    return max(0, -int(Decimal(str(value)).normalize().as_tuple().exponent))


def _beyond_chance(columns: list[tuple[float, Array]], *, top: bool) -> str | None:
    """The statistic that a row holds in most columns, where that needs no label to be believed."""
    totals, clear, means = 0, False, 0
    for value, others in columns:
        if len(others) < 3 or not np.isfinite(value):
            continue
        total, decimals = others.sum(), _decimals(value)
        total = np.nansum(others) if np.isnan(total) else total
        if abs(total - value) < 1e-9 * abs(value) and np.count_nonzero(others) > 1:
            totals += 1
            # Small whole numbers, and a doubling series, add up by chance.
            clear |= abs(value) > 2 * np.nanmax(abs(others)) and (abs(value) >= 15 or decimals > 0)
        elif not top and decimals > 1 and (others[:9].round(decimals - 1) == others[:9]).all():
            coarser = (others.round(decimals - 1) == others).all()
            means += coarser and _fits(value, others, "mean", 3)
    several = totals > 2 or (totals == len(columns) == 2 and len(columns[0][1]) > 3)
    if (clear or several) and 2 * totals >= len(columns):
        return "total"
    return "mean" if means and 2 * means >= len(columns) else None

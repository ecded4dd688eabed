"""How soon a command refuses input that is past one of its limits.

usage: python benchmarks/refusals.py
"""

from collections.abc import Iterator
from contextlib import chdir
from tempfile import TemporaryDirectory

import numpy as np
from features import as_command
from timing import once, table
from workloads import FEATURES, Work, compare, own_model, saved


def scaled(word: str, size: int) -> Work:
    return next(each for each in FEATURES if word in each.name).work(size)


def past_limits() -> Iterator[tuple[str, Work]]:
    line, rows = "linear-regression", np.arange(50_000)
    yield "2,001 predictors", compare(line, table(2100, 2001))
    yield "`compare` on 2,000 predictors", compare(line, table(2100, 2000))
    yield "`--groups` on 100,000 rows", compare(line, table(100_000, 5), groups=True)
    classes = "logistic-regression", table(500_000, 5, classes=True)
    yield "`--keep-rows` on 500,000 rows", compare(*classes, keep_rows=True)
    yield "500,000 rows to predict", compare(*classes, predict=classes[1])
    yield "501 categories", scaled("dirichlet", 501)
    yield "31 columns of a vector", scaled("multivariate", 31)
    yield "501 groups side by side", scaled("--by", 501)
    file = saved(y=[f"c{j}" for j in rows % 100], g=[f"g{j}" for j in rows // 100])
    yield "500 groups of 100 categories", compare("dirichlet-multinomial", file, by="g")
    yield "20,001 groups in a hierarchy", scaled("hierarchical-binomial", 20_001)
    x = np.random.default_rng(0).random((102, 2000))
    file = saved(g=rows[:2000] % 9, y=x[0], **{f"x{j}": x[j] for j in range(1, 102)})
    yield "101 predictors in a hierarchy", compare("hierarchical-normal", file, by="g")
    yield "51 derived quantities", scaled("--derive", 51)
    yield (
        "13 `*` in a formula",
        Work(
            "compare", [line, file], {"formula": "y ~ " + "*".join(f"x{j}" for j in range(1, 15))}
        ),
    )
    file = saved(y=[1.0, 2.0], n=[10**7, 1])
    yield "`--counts` of 10,000,001 rows", compare("gaussian-gaussian", file, counts="n")
    yield "`exact` of a model with 2,501 unknowns", Work("exact", [own_model(2498)])
    yield "`compare` of one with 30,000", Work("compare", [own_model(30_000)])
    yield "`calibrate` of it", Work("calibrate", [own_model(30_000)])
    yield "100,001 runs", scaled("calibrate", 100_001)
    file = table(100_000, 5)
    yield "`dropout --nuts` on 100,000 rows", Work("dropout", [file], {"y": "y", "nuts": True})


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch):
        for name, work in past_limits():
            print(f"{name}: {once(*as_command(work), statuses=(2, 3)).seconds:.1f} s", flush=True)

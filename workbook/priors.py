"""Every prior as a Python object, and what a family of your own needs."""

from bayesbook.analytic.priors.base import Number, Positive, Prior
from bayesbook.analytic.priors.composite import Mixture, Truncated
from bayesbook.analytic.priors.covariance import InverseWishart
from bayesbook.analytic.priors.dirichlet import Dirichlet
from bayesbook.analytic.priors.families import (
    Beta,
    Cauchy,
    Exponential,
    Gamma,
    Gumbel,
    HalfCauchy,
    HalfNormal,
    HalfStudentT,
    InverseGamma,
    Kumaraswamy,
    Laplace,
    Logistic,
    LogitNormal,
    LogNormal,
    Normal,
    Pareto,
    SkewNormal,
    StudentT,
    Triangular,
    TruncatedNormal,
    Uniform,
    Weibull,
)
from bayesbook.analytic.priors.improper import Flat, HalfFlat, Jeffreys
from bayesbook.analytic.priors.joint import Centred, ConjugateNormal, MvNormal
from bayesbook.analytic.priors.known import Known

__all__ = [
    "Beta", "Cauchy", "Centred", "ConjugateNormal", "Dirichlet", "Exponential", "Flat", "Gamma",
    "Gumbel", "HalfCauchy", "HalfFlat", "HalfNormal", "HalfStudentT", "InverseGamma",
    "InverseWishart", "Jeffreys", "Known", "Kumaraswamy", "Laplace", "LogNormal", "Logistic",
    "LogitNormal", "Mixture", "MvNormal", "Normal", "Number", "Pareto", "Positive", "Prior",
    "SkewNormal", "StudentT", "Triangular", "Truncated", "TruncatedNormal", "Uniform", "Weibull",
]  # fmt: skip

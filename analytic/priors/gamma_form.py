"""The priors that are conjugate for a rate or a precision: a Gamma, or one of its flat limits."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.priors.composite import Noise
from bayesbook.analytic.priors.families import Exponential, Gamma, InverseGamma
from bayesbook.analytic.priors.improper import PowerLaw


@dataclass(frozen=True)
class GammaForm:
    """p(x) = C x^(α − 1) exp(−β x), where β may be 0."""

    alpha: float
    beta: float
    log_constant: float

    @classmethod
    def of(cls, prior: Prior) -> GammaForm | None:
        """The prior in this form, if it has it."""
        if isinstance(prior, PowerLaw):
            return cls(prior.power + 1, 0, 0)
        if type(prior) is Exponential:
            return cls.of(Gamma(1, prior.lam))
        if type(prior) is Gamma:
            alpha, beta = prior.alpha, prior.beta
            return cls(alpha, beta, alpha * np.log(beta) - special.gammaln(alpha))
        return None

    @classmethod
    def of_precision(cls, prior: Prior) -> GammaForm | None:
        """A prior on the noise as one on the precision 1/sigma², if that has this form.

        >>> GammaForm.of_precision(Noise("variance", InverseGamma(2, 1)))
        GammaForm(alpha=2.0, beta=1.0, log_constant=np.float64(0.0))
        """
        noise = prior if isinstance(prior, Noise) else Noise("sigma", prior)
        if isinstance(dist := noise.dist, PowerLaw):
            return cls(-noise.power * (dist.power + 1) / 2, 0, np.log(abs(noise.power) / 2))
        if noise.on == "variance" and type(dist) is InverseGamma:
            return cls.of(Gamma(dist.alpha, dist.beta))
        return cls.of(dist) if noise.on == "precision" else None

    def log_integral(self, shape: float, rate: float) -> float:
        """log ∫ x^shape exp(−rate · x) p(x) dx = log C Γ(α + shape) / (β + rate)^(α + shape)."""
        alpha, beta = self.alpha + shape, self.beta + rate
        return float(self.log_constant + special.gammaln(alpha) - alpha * np.log(beta))

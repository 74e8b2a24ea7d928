"""A mixed model's `Estimates`: what its random effects add to means and their errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mushstat.arrays import Floats
from mushstat.design.matrix import ModelMatrix, RandomTerm
from mushstat.families.family import NegativeBinomial
from mushstat.families.links import SMALLEST
from mushstat.methods.linear.covariance import Errors, square_root
from mushstat.methods.linear.estimates import Average, Estimates
from mushstat.methods.mixed.cholesky import Cholesky
from mushstat.methods.mixed.design import RandomDesign
from mushstat.methods.mixed.result import MixedFit, marginal_mean, marginal_slopes, pool_terms


@dataclass(frozen=True, eq=False, kw_only=True)
class MixedEstimates(Estimates):
    """A row of a known group has that group's effects, and any other the mean over all groups.

    The parameters end with the entries of the terms' covariances, as `MixedFit.joint_covariance`
    does. No coefficient depends on them, but a mean over groups does.

    Attributes
    ----------
    rows, information
        The training rows, and what each tells of its linear predictor. Only the errors of known
        groups' means need them.
    """

    mixed: MixedFit
    rows: ModelMatrix
    information: Floats

    def means(self, x: ModelMatrix) -> Floats:
        """See `Estimates`."""
        modes, variance = self.mixed.random_part(x.random)
        with np.errstate(over="ignore"):
            return marginal_mean(self.link, self.predictor(x)[0] + modes, variance)[:, None]

    def average(self, x: ModelMatrix, shares: Floats, label: int = 1) -> Average:
        """See `Estimates`. Every row is taken as one of a new group."""
        terms = [replace(term, codes=np.full(x.n_rows, -1)) for term in x.random]
        (eta, gradients), variance = self.predictor(x), self.mixed.random_part(terms)[1]
        mean = float(shares @ marginal_mean(self.link, eta, variance))
        in_eta, in_variance = marginal_slopes(self.link, eta, variance)
        gradient = gradients.total(shares * in_eta)
        gradient[len(gradient) - self._n_entries :] = (shares * in_variance) @ self._squares(terms)
        return Average(mean, 1 - mean, gradient)

    def predictor_errors(self, x: ModelMatrix, label: int = 1) -> tuple[Floats, Errors]:
        """The link of each row's mean, with errors that count the doubt in its groups' effects."""
        (eta, fixed), (modes, variance) = self.predictor(x), self.mixed.random_part(x.random)
        gradients, conditional = self.given_the_data(x, fixed.dense())
        eta, stretch = eta + modes, np.ones(x.n_rows)
        if len(new := np.flatnonzero(variance)):
            in_eta, in_variance = marginal_slopes(self.link, eta[new], variance[new])
            in_entries = self._squares([term.take(new) for term in x.random])
            in_entries *= (in_variance / np.maximum(in_eta, SMALLEST))[:, None]
            gradients[new, len(self.theta) - self._n_entries :] = in_entries
            with np.errstate(divide="ignore"):
                eta[new] = self.link(marginal_mean(self.link, eta[new], variance[new]))
            stretch[new] = in_eta / np.maximum(self.link.derivative(eta[new]), SMALLEST)
        squares = np.sum((gradients @ self.covariance.root) ** 2, axis=1) + conditional
        df = np.full(x.n_rows, self.dispersion_df, float)
        if self.mixed.satterthwaite:
            df[new] = self.mixed.satterthwaite.df(gradients[new])
        is_known = ~self.is_open(fixed) & ~self.depends_on_aliased(x)
        return eta, Errors(stretch * np.sqrt(squares), df).where(is_known)

    def averaged(self, each: Sequence[Self]) -> Self:
        """See `Estimates`. Variances are averaged, and the groups' effects follow Rubin's rules."""
        fits, pooled = [one.mixed for one in each], super().averaged(each)
        terms = tuple(map(pool_terms, zip(*(fit.terms for fit in fits), strict=True)))
        theta = self.mixed.theta and 1 / float(np.mean([1 / (fit.theta or np.inf) for fit in fits]))
        dispersion = float(np.mean([fit.dispersion for fit in fits]))
        mixed = replace(self.mixed, terms=terms, dispersion=dispersion, theta=theta)
        return replace(pooled, mixed=mixed)

    def between_groups(self, x: ModelMatrix) -> Floats:
        """See `Estimates`."""
        variance = self.mixed.random_part(x.random)[1]
        if self.link.name == "log":
            variance = self.means(x)[:, 0] ** 2 * np.expm1(variance)
        # The negative binomial's own variance is greater on average than at the average mean.
        is_convex = isinstance(self.family, NegativeBinomial)
        return variance * (1 + 1 / self.mixed.theta) if is_convex and self.mixed.theta else variance

    def given_the_data(self, x: ModelMatrix, gradients: Floats) -> tuple[Floats, Floats]:
        """The gradients as the known groups' modes follow the fixed effects, and their variance.

        This is Henderson's (1975) prediction error variance. The rows join the training rows with
        no weight, so that the factor's selected inverse has every entry that they need.
        """
        terms, scaled = [], []
        for old, new, fitted in zip(self.rows.random, x.random, self.mixed.terms, strict=True):
            is_known = fitted.knows(new.codes)
            columns = np.vstack([old.columns, new.columns * is_known[:, None]])
            terms.append(replace(old, codes=np.r_[old.codes, new.codes.clip(0)], columns=columns))
            scaled.append(columns @ square_root(fitted.covariance))
        weights, n_old = np.pad(self.information, (0, x.n_rows)), self.rows.n_rows
        random = RandomDesign(terms, np.ones(len(weights)))
        lines = np.hstack([scaled[block.number] for block in random.blocks])
        factor = Cholesky(random.pattern, lines, weights)
        every = np.ascontiguousarray(np.vstack([self.predictor(self.rows)[1].dense(), gradients]).T)
        effects = factor.solve(random.multiply_transposed(lines * weights[:, None], every))
        products = random.inverse_products(lines, factor.selected_inverse())
        moved = (every - random.multiply(lines, effects)).T
        return moved[n_old:], np.einsum("ij,ij->i", lines, products)[n_old:]

    @property
    def _n_entries(self) -> int:
        return len(self.mixed.joint_covariance) - len(self.mixed.estimates)

    def _squares(self, terms: list[RandomTerm]) -> Floats:
        """The gradient, in the covariances' entries, of the variance that new groups add."""
        parts = [
            np.einsum("i,ij,ik->ijk", ~fitted.knows(t.codes), t.columns, t.columns)
            for t, fitted in zip(terms, self.mixed.terms, strict=True)
        ]
        return np.hstack([part.reshape(len(part), -1) for part in parts])[:, : self._n_entries]

"""Simulation studies of the papers' claims, and of the sampler's calibration."""

from armaspec.experiments import calibration, canonical, expansion, moments, risk, risk_map
from armaspec.experiments.base import Experiment
from armaspec.experiments.calibration import calibrate
from armaspec.experiments.expansion import expansion_error
from armaspec.experiments.gap import Conjugate, canonical_gap
from armaspec.experiments.losses import estimator_risks
from armaspec.experiments.moments import mle_bias
from armaspec.experiments.partition import LogPartition
from armaspec.experiments.risk import risk_difference
from armaspec.experiments.traces import likelihood_moments
from armaspec.tasks import Runner

EXPERIMENTS = {
    "risk-difference": risk.EXPERIMENT,
    "risk-map": risk_map.EXPERIMENT,
    "expansion": expansion.EXPERIMENT,
    "moments": moments.EXPERIMENT,
    "canonical": canonical.EXPERIMENT,
    "calibration": calibration.EXPERIMENT,
}

__all__ = [
    "EXPERIMENTS",
    "Conjugate",
    "Experiment",
    "LogPartition",
    "Runner",
    "calibrate",
    "canonical_gap",
    "estimator_risks",
    "expansion_error",
    "likelihood_moments",
    "mle_bias",
    "risk_difference",
]

"""Predictions without sampling: for the plain method, and for the default one."""

from nx_sbm_multi.theory.best import (
    default_error,
    default_snapshots_needed,
    detectability,
    drift_detectability,
    error_exponent,
)
from nx_sbm_multi.theory.plain import (
    detection_threshold,
    error_bound,
    exact_recovery_threshold,
    expected_error,
    noise_norm,
    snapshots_needed,
    snr,
    subspace_angle,
)

__all__ = [
    "default_error",
    "default_snapshots_needed",
    "detectability",
    "detection_threshold",
    "drift_detectability",
    "error_bound",
    "error_exponent",
    "exact_recovery_threshold",
    "expected_error",
    "noise_norm",
    "snapshots_needed",
    "snr",
    "subspace_angle",
]

"""Running checks, and recording what they find."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field

import pandas as pd

from validation.instruments.bootstrap import CELL
from validation.instruments.sweep import sweep


@dataclass(frozen=True)
class Experiment:
    """A trial, a design, and the error promised for each cell, if any."""

    trial: Callable
    design: dict
    promised: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Check:
    """`measure` must hold on `experiment`, and be refuted on each of `controls`."""

    claim: str
    measure: Callable
    experiment: Experiment
    controls: dict


class Laboratory:
    """Runs experiments under one base seed, sampling no cell twice for a trial."""

    def __init__(self, base_seed):
        self.base_seed = base_seed
        self.rows = []
        self._samples = {}

    def samples(self, experiment):
        """Return a row for each sample of `experiment`."""
        known = self._samples.setdefault(experiment.trial, {})
        design = experiment.design
        if new := dict(item for item in design.items() if item not in known):
            table = sweep(experiment.trial, new, self.base_seed)
            known |= {(cell, len(rows)): rows for cell, rows in table.groupby(CELL)}
        parts = [known[item] for item in design.items()]
        if experiment.promised:
            parts = [
                part.assign(promised=experiment.promised[cell])
                for cell, part in zip(design, parts, strict=True)
            ]
        return pd.concat(parts, ignore_index=True)

    def find(self, check, control=None):
        """Return the finding of a check, or of one of its controls, and record it."""
        experiment = check.controls[control] if control else check.experiment
        finding = check.measure(self.samples(experiment))
        self.rows.append(as_row(check.claim, finding, control))
        return finding


def as_row(claim, finding, control=None):
    """Return a row of findings.csv. A control passes when it refutes the claim."""
    passed = finding.refuted if control else finding.holds
    return {
        "claim": claim,
        "control": control or "",
        **asdict(finding),
        "passed": passed,
    }

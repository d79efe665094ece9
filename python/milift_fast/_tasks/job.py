"""What every task on an experiment starts from."""

from dataclasses import dataclass, replace

from .._io import Source
from .._report import Observed
from .checking import (
    Features,
    check_prices,
    checked_features,
    findings_of_influence,
    require_rows_to_fit,
)
from .design import Design
from .memory import Memory
from .notes import Notes
from .nuisances import adjusted_for_confounding
from .prices import GivenPrices, Prices
from .split import Split
from .trial import Trial, arm_names


@dataclass(frozen=True, kw_only=True)
class Job:
    """A table that is read as an experiment. `notes` holds all that was said of it so far."""

    source: Source
    design: Design
    trial: Trial
    memory: Memory
    notes: Notes
    observed: Observed | None = None

    def prices(self, given: GivenPrices) -> Prices | None:
        prices = given.read(self.source, self.trial.arms, self.trial.among)
        check_prices(self.trial, prices, self.notes)
        return prices

    def ready_to_fit(self, prices: Prices | None, seed: int) -> tuple["Job", Features]:
        """Runs every check, and adjusts for confounding if nobody randomised."""
        require_rows_to_fit(self.trial, self.notes)
        features = checked_features(self.source, self.trial, self.design, self.notes)
        job = self
        if self.design.observational:
            trial, observed = adjusted_for_confounding(
                self.trial, features.fields, seed=seed, memory=self.memory, notes=self.notes
            )
            job = replace(self, trial=trial, observed=observed)
        self.notes.found(findings_of_influence(job.trial, prices))
        return job, features

    def sides(self, seed: int, holdout: float) -> tuple[Trial, Trial]:
        """The rows to train on, and the held-out ones."""
        split = Split(seed, holdout, self.trial.groups)
        split.require_two_groups_on_each_side(arm_names(self.trial.labels))
        return self.trial.sides(split)

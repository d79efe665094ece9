"""What every task on an experiment starts from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .._checks import CHECKED_MONEY_ROWS, as_group, is_named_for_people, most_repeated, people_in
from .._data import Field
from .._io import Source
from .._messages import option
from .._report import Observed
from .checking import (
    Features,
    check_prices,
    checked_features,
    findings_of_influence,
    require_rows_to_fit,
)
from .design import Design, named_columns
from .memory import Memory
from .notes import Notes
from .nuisances import adjusted_for_confounding
from .prices import GivenPrices, Outlook, Prices
from .reading import read_groups
from .segments import Segmenter, segmenters_of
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

    def with_people_as_groups(self) -> "Job":
        """If customers' ids or addresses repeat, and no group is given, they are the groups."""
        source, trial = self.source, self.trial
        skipped = trial.roles | named_columns(source, self.design.keep)
        skipped |= {field.name for field in trial.strata}
        candidates = [name for name in source.names if name not in skipped]
        if trial.groups or trial.is_counted or not (people := _people_among(candidates, source)):
            return self
        sample = trial.sample(people, CHECKED_MONEY_ROWS)
        columns = {field.name: column for field, column in sample.columns.items()}
        if not (name := most_repeated(columns, sample.rows.n_rows / trial.n_rows)):
            return self
        self.notes.found([as_group(name)])
        trial = replace(trial, groups=read_groups(source, name, trial), roles=trial.roles | {name})
        others = [feature for feature in self.design.features if feature != name]
        design = replace(self.design, group=name, features=others or self.design.features)
        return replace(self, trial=trial, design=design)

    def prices(self, given: GivenPrices) -> Prices | None:
        trial, design = self.trial, self.design
        others = [field.name for field in trial.others]
        outlook = Outlook(
            arms=trial.arms,
            control=trial.labels[0] if trial.labels else 0,
            are_doses=design.dose or (design.log and given.cost_per_dose is not None),
            cost_outcome=others.pop(0) if design.cost_outcome else None,
            guardrails=others,
            lower_is_better=design.lower_is_better,
        )
        prices = given.read(self.source, outlook, trial.among)
        check_prices(self.trial, prices, named_columns(self.source, self.design.keep))
        return prices

    def audited(self, names: Sequence[str]) -> dict[Field, Segmenter]:
        """Each of these columns, with what cuts it into groups."""
        named = named_columns(self.source, names)
        if clash := named & {self.trial.names.outcome, self.trial.names.treatment}:
            raise ValueError(
                f"{option('audit')} is {clash.pop()!r}, the outcome or the treatment; name a trait"
            )
        fields = self.source.fields(self.source.kinds(sorted(named)))
        return segmenters_of(self.trial, fields, "audit")

    def ready_to_fit(self, prices: Prices | None, seed: int) -> tuple["Job", Features]:
        """Runs every check, and adjusts for confounding if nobody randomised, or it looks so."""
        require_rows_to_fit(self.trial, self.notes)
        features = checked_features(
            self.source, self.trial, self.design, self.notes, can_estimate=True
        )
        job = self
        if self.design.observational or features.is_confounded:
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


def _people_among(names: Sequence[str], source: Source) -> list[Field]:
    """The columns that identify people, as their first rows show."""
    likely = [
        name for name in names if is_named_for_people(name) or source.type_of(name) == "varchar"
    ]
    if not (fields := source.fields_as_found(likely)):
        return []
    people = people_in(next(source.batches(fields)).table(fields), keep=())
    return [field for field in fields if field.name in people]

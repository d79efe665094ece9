"""The whole job on one A/B test: check it, measure it, fit on it and judge on it."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from .._checks import Findings, accepted_kinds
from .._files import write_atomically
from .._inputs import require_share, whole_number
from .._io import TextOptions, path_of, require_no_table, require_safe_outputs
from .._messages import UsageError, option
from .._models import model_of
from .._report import Report
from .checking import feature_check, findings_of_arms, findings_of_influence
from .design import Design, listed_option
from .effect import dose_effect, effect
from .evaluate import MOST_SCORES, evaluate
from .fit import Fitted, fit
from .measuring import measure
from .memory import Memory
from .notes import stage
from .opening import ExperimentTable
from .prices import Cost, GivenPrices, MaxEffect, Value
from .rule import Rule, rule
from .training import Training, rank_and_size

OutputPath = str | PathLike[str] | None
Columns = str | Sequence[str]

_HOLDOUT = 0.3


class Experiment:
    """An A/B test in a file or a data frame, and all that can be learnt from it.

    Each method is the `milift` command of its name, and each keyword is a flag. The table is read
    when it is first needed, and only once. Names and labels match whatever their case or padding.

    Args:
        data: A pandas, polars or Arrow table; or the path of a file, a folder or a glob. A list
            of them, such as each month's log, is put together in memory.
        outcome: The column of what happened: 0/1, yes/no, or an amount.
        success: Of an outcome in two other words, such as won and lost, the one that counts.
        treatment: The column of each row's arm.
        control: The label of the arm that was left alone, unless the arms are 1 and 0.
        treated: The contacted arms to use; by default, all but the control.
        propensity: The column of each row's chance of treatment, if that varied; a dict by label
            for several arms.
        observational: Nobody randomised, so adjust for the features.
        group: The column of the store, household or customer that rows share.
        strata: The columns of the blocks or waves within which the arms were drawn, at any
            shares. Estimates are then post-stratified.
        count: For aggregated rows, the column of how many identical rows each stands for.
        weight: The column of sampling weights. If they look like counts, `weight_kind` must say
            that they are `"sampling"`; `"frequency"` makes them the `count`.
        baseline: A column from before the campaign that predicts the outcome, for CUPED.
        cap: The most that one outcome counts for, up or down.
        drop_missing: Leave out rows that have no outcome, which are otherwise an error.
        lower_is_better: For an outcome such as churn. Uplift is then the outcome avoided.
        log: The table is from `assign`, or `decide` with `explore`. Its arm and chances are read
            from it, and none of the columns that those wrote is a feature.
        id: The column of customers' identifiers. Rows that share one stay together.
        outcomes: A second table, or one for each log, whose outcome columns are joined by `id`.
            With `absent_is_zero`, a customer who is not in it bought nothing.
        shares: Each arm's planned share, by label, to check the arms' sizes against.
        received: The 0/1 column of who really got the offer, for `effect`.
        cost_outcome: The column of what was paid afterwards, such as a discount on a purchase.
        guardrails: The columns of other outcomes to predict and to limit, such as unsubscribing.
        dose: The treatment is an amount, and `control` the dose to compare with; by default, 0.
        monotone: `"increasing"` or `"decreasing"`: how the outcome must move with the dose.
        features: Learn from these columns only; by default, from all that have no other role.
        ignore: Do not learn from these.
        keep: Learn from these too, whatever the checks say.
        memory_limit: In bytes, or as text. Rows that would pass it are streamed from disk.
        separator: With `decimal`, `thousands`, `encoding`, `sheet` and `skip`: how to read a text
            file or a workbook, where that is unclear.
    """

    __module__ = "milift_fast"

    def __init__(
        self,
        data: Any,
        *,
        outcome: str | None = None,
        success: Any = None,
        treatment: str | None = None,
        control: Any = None,
        treated: Any = (),
        propensity: str | Mapping[Any, str] | Sequence[str] | None = None,
        observational: bool = False,
        group: str | None = None,
        strata: Columns = (),
        count: str | None = None,
        weight: str | None = None,
        weight_kind: str | None = None,
        baseline: str | None = None,
        cap: float | None = None,
        drop_missing: bool = False,
        lower_is_better: bool = False,
        log: bool = False,
        id: str | None = None,
        outcomes: Any = None,
        absent_is_zero: bool = False,
        shares: Mapping[Any, float] | Sequence[str] = (),
        received: str | None = None,
        cost_outcome: str | None = None,
        guardrails: Columns = (),
        dose: bool = False,
        monotone: str | None = None,
        features: Columns = (),
        ignore: Columns = (),
        keep: Columns = (),
        memory_limit: str | int = "2GB",
        separator: str | None = None,
        decimal: str | None = None,
        thousands: str | None = None,
        encoding: str = "utf-8",
        sheet: str | None = None,
        skip: int | None = None,
    ) -> None:
        design = Design.of_keywords(locals())
        text_options = TextOptions(
            separator=separator,
            decimal=decimal,
            thousands=thousands,
            encoding=encoding,
            sheet=sheet,
            skip=skip,
        ).checked()
        self._table = ExperimentTable(data, outcomes, design, text_options, Memory.of(memory_limit))

    def check(self) -> Findings:
        """What the checks of `fit` notice: leaks, groups, a broken randomisation, dominant rows."""
        with self._table.job() as job:
            _, of_features, _ = feature_check(job.source, job.trial, job.design, job.notes)
            job.notes.found([*findings_of_arms(job.trial), *of_features])
            job.notes.found(findings_of_influence(job.trial))
        return Findings(job.notes.findings)

    def effect(self, *, by: Columns = (), seed: int = 0, report: OutputPath = None) -> Report:
        """The average treatment effect, in the report's `ate`, with no uplift model.

        A randomised test compares means, unless `features` names columns to adjust for. With
        `observational`, AIPW adjusts for every column that is not ignored. A dose gives the
        report's `dose_response`.

        Args:
            by: Columns in each of whose segments to give the effect too.
            seed: Seeds the folds of any cross-fitting.
            report: Write the report's page to this file.
        """
        (page,) = self._outputs(report)
        design = self._table.design
        if design.dose and (by or design.features):
            raise UsageError(
                f"a dose's curve takes neither {option('by')} nor {option('features')}"
            )
        with self._table.job(for_curve=design.dose) as job:
            if design.dose:
                result = dose_effect(job, design.strata)
            else:
                result = effect(job, listed_option(by), _seed(seed))
        if page:
            result.save(page)
        return result

    def fit(
        self,
        *,
        value: Value | None = None,
        cost: Cost | None = None,
        budget: float | None = None,
        max_contacts: int | None = None,
        min_roi: float | None = None,
        max_effect: MaxEffect | None = None,
        cost_per_dose: float | None = None,
        paid_on: str | None = None,
        currency: str = "",
        audit: Columns = (),
        learner: Any = None,
        holdout: float = _HOLDOUT,
        folds: int | None = None,
        refit: bool = True,
        seed: int = 0,
        architecture: str | None = None,
        mil_weight: float | None = None,
        bag_size: int | None = None,
        max_steps: int | None = None,
        device: str | None = None,
        checkpoint: OutputPath = None,
        out: OutputPath = None,
        report: OutputPath = None,
        detail: bool = True,
        progress: bool | None = None,
    ) -> Fitted:
        """Learns each customer's uplift (CATE), and judges that on rows which it holds out.

        Args:
            value: With `cost`, the report has the list's profit. These two, `cost_per_dose`,
                `paid_on` and the limits are as in `decide`; `budget` and `max_contacts` are for
                the whole experiment.
            currency: A sign or a code to write beside money.
            audit: Columns, such as sex, for each of whose groups the report gives the share that
                gets an offer, and the measured gain. They need not be features.
            learner: `"auto"` (the default), `"network"`, `"s"`, `"t"`, `"x"`, `"r"`, `"dr"` or
                `"stack"`; or an unfitted `UpliftEstimator` or any library's learner. It is copied.
            holdout: The share of the rows that is kept for judging.
            folds: Judge on every row instead, by this many fits; then fit on all rows.
            refit: Return a second fit, on every row. It keeps the judged one, for `evaluate`.
            seed: Seeds the split and the training. A learner object that has a seed keeps it.
            architecture: With `mil_weight`, `bag_size`, `max_steps` and `device`: the network's,
                as in `UpliftEstimator`.
            checkpoint: Save the network's progress in this file, and resume from it. It is deleted
                once the model is in `out`.
            out: Save the model in this file, before it is judged.
            report: Write the report's page to this file.
            detail: Also measure what only the page shows: curves, and who is on the list.
            progress: Whether to show progress; by default, only on a terminal.

        Returns:
            The `model`, its `report` and the scored `held_out` rows. Under torchrun, only the
            first rank judges and writes.
        """
        model_path, page, checkpoint_path = self._outputs(out, report, checkpoint)
        require_share(option("holdout"), holdout)
        rank, n_ranks = rank_and_size()
        if folds is not None:
            folds = whole_number("folds", folds, 2, 20)
            if holdout != _HOLDOUT or n_ranks > 1:
                raise UsageError(
                    f"{option('folds')} holds out every row in turn, in one process; drop "
                    f"{option('holdout')} and torchrun"
                )
        network = {
            "architecture": architecture,
            "mil_weight": mil_weight,
            "bag_size": bag_size,
            "max_steps": max_steps,
            "device": device,
        }
        training = Training(
            learner=learner,
            network={name: each for name, each in network.items() if each is not None},
            seed=_seed(seed),
            checkpoint=checkpoint_path,
            progress=False if rank else progress,
        )
        given = GivenPrices(
            value, cost, budget, max_contacts, currency, min_roi, max_effect, cost_per_dose, paid_on
        )
        with self._table.job(progress=training.progress) as job:
            fitted = fit(
                job,
                given,
                training,
                holdout=float(holdout),
                folds=folds,
                refit=refit,
                out=model_path,
                in_detail=detail,
                audit=listed_option(audit),
            )
        if page and not rank:
            with stage("Drawing the report", progress):
                fitted.report.save(page)
        job.notes.warn_in_python()
        return fitted

    def evaluate(
        self,
        model: Any = None,
        *,
        score: Columns | Mapping[Any, str] = (),
        value: Value | None = None,
        cost: Cost | None = None,
        budget: float | None = None,
        max_contacts: int | None = None,
        min_roi: float | None = None,
        max_effect: MaxEffect | None = None,
        cost_per_dose: float | None = None,
        paid_on: str | None = None,
        currency: str = "",
        audit: Columns = (),
        unseen: bool = False,
        report: OutputPath = None,
        detail: bool = True,
    ) -> Report:
        """Judges a model, score columns from any tool, or both. Other options are as in `fit`.

        On a model's own training table, only its held-out rows are scored. A model from `fit`
        supplies the options that this experiment leaves open.

        Args:
            model: A `Predictor`, a fitted estimator or learner, or the path of a saved model.
            score: Up to ten columns, of which higher means contact sooner. For several arms,
                `"uplift"` stands for each `uplift_LABEL`; or give a dict by label. With `value`
                and `cost`, scores are read as predicted effects.
            unseen: The model has seen none of these outcomes, though it may know the customers.
        """
        names = listed_option(score)
        if not names and model is None:
            raise UsageError(
                f"give {option('score')} or {option('model')}, so that there is something to judge"
            )
        if len([name for name in names if "=" not in name]) > MOST_SCORES:
            raise UsageError(
                f"give {option('score')} at most {MOST_SCORES} columns; each pair is compared"
            )
        (page,) = self._outputs(report, other_input=path_of(model))
        judged = None if model is None else model_of(model)
        if judged and judged.is_mailing:
            raise ValueError(
                "this model is of a mailing, and predicts no uplift; judge its list with "
                "mf.policy.mailing_profit"
            )
        if judged and self._table.design.lower_is_better and not judged.lower_is_better:
            raise ValueError(
                "the model was fitted to raise its outcome; fit it with "
                f"{option('lower_is_better', True)}"
            )
        given = GivenPrices(
            value, cost, budget, max_contacts, currency, min_roi, max_effect, cost_per_dose, paid_on
        )
        with self._table.job(judged) as job:
            result = evaluate(
                job,
                judged,
                names,
                given,
                are_unseen=unseen,
                in_detail=detail,
                audit=listed_option(audit),
            )
        if page:
            result.save(page)
        return result

    def measure(
        self,
        *,
        value: Value,
        cost: Cost | None = None,
        currency: str = "",
        cost_per_dose: float | None = None,
        paid_on: str | None = None,
        report: OutputPath = None,
    ) -> Report:
        """What a campaign that was sent really earned, in the report's `profit` and `campaign`.

        It is set against no campaign, each offer for all, and a log's forecast. Chances may be 0,
        as where a list had only a holdout. The options are as in `fit`.
        """
        (page,) = self._outputs(report)
        given = GivenPrices(value, cost, None, None, currency, None, None, cost_per_dose, paid_on)
        with self._table.job(may_be_certain=True) as job:
            result = measure(job, given)
        if page:
            result.save(page)
        return result

    def rule(
        self,
        *,
        value: float | str,
        cost: Cost,
        budget: float | None = None,
        max_contacts: int | None = None,
        currency: str = "",
        depth: int = 2,
        holdout: float = _HOLDOUT,
        seed: int = 0,
        accept: str | Sequence[str] = (),
        sql: OutputPath = None,
        dialect: str | None = None,
        report: OutputPath = None,
    ) -> Rule:
        """A policy tree, judged on held-out rows beside the default model's list.

        Args:
            depth: The most questions asked of a customer, from 1 to 3.
            accept: Kinds of finding in spite of which to make the rule.
            sql: Write the rule to this file, as a `CASE` expression.
            dialect: The database that is to run it, as in `PolicyTree.to_sql`. Other options are
                as in `fit`.

        Returns:
            The `tree` and its `report`.
        """
        sql_path, page = self._outputs(sql, report)
        require_share(option("holdout"), holdout)
        depth = whole_number("depth", depth, 1, 3)
        with self._table.job() as job:
            result = rule(
                job,
                GivenPrices(value, cost, budget, max_contacts, currency),
                Training(network={}, seed=_seed(seed)),
                depth=depth,
                accepted=accepted_kinds(accept),
                holdout=float(holdout),
                dialect=dialect,
            )
        if sql_path:
            query = result.tree.to_sql(labels=True, dialect=dialect)
            write_atomically(sql_path, f"{query}\n".encode())
        if page:
            result.report.save(page)
        job.notes.warn_in_python()
        return result

    def __repr__(self) -> str:
        design = self._table.design
        table = self._table.path or "a data frame"
        return f"<Experiment: {design.outcome!r} by {design.treatment!r}, in {table}>"

    def _outputs(self, *given: OutputPath, other_input: Path | None = None) -> list[Path | None]:
        """The paths of what a task will write, once they are known to be safe."""
        paths = [None if path is None else Path(path).expanduser() for path in given]
        require_safe_outputs(paths, [*self._table.paths, other_input])
        require_no_table(paths)
        return paths


def _seed(seed: int) -> int:
    return whole_number("seed", seed, 0, 2**32 - 1)

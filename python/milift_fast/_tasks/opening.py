"""An experiment's table, which is opened once for all of its jobs."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .._io import Source, TextOptions, files_of, path_of
from .._messages import UsageError, option
from .._models import Model
from .counts import CountedSource
from .design import Design
from .doses import lowest_dose
from .job import Job
from .joining import join_outcomes, joined_tables, require_like_identifiers
from .logs import check_log, design_of_log, is_log
from .memory import Memory
from .notes import Notes, stage
from .reading import open_source, read_trial


class ExperimentTable:
    """A file is read when the first job needs it."""

    def __init__(
        self, data: Any, outcomes: Any, design: Design, options: TextOptions, memory: Memory
    ) -> None:
        """`data` may be a list of tables, and `outcomes` a table to join to each."""
        self.design = design
        self.path = path_of(data)
        self._tables = _as_list(data)
        self._outcomes = [] if outcomes is None else _as_list(outcomes)
        if not self._tables:
            raise ValueError("the list of tables is empty; give at least one")
        self.paths = list(filter(None, map(path_of, [*self._tables, *self._outcomes])))
        places = [path.resolve() if (path := path_of(each)) else id(each) for each in self._tables]
        if len(set(places)) < len(places):
            raise ValueError("a table is given twice, and would count twice; give each once")
        if len(self._outcomes) not in (0, 1, len(self._tables)):
            raise UsageError(f"give {option('outcomes')} one table, or one for each log")
        self._options = options
        self._memory = memory
        self._opened: tuple[Source, Notes] | None = None
        for path in self.paths:
            files_of(path)  # so that a wrong path is an error now
        if not self.paths:
            self._open()  # so that a wrong frame is an error now

    @contextlib.contextmanager
    def job(
        self,
        model: Model | None = None,
        progress: bool | None = None,
        *,
        for_curve: bool = False,
        may_be_certain: bool = False,
    ) -> Iterator[Job]:
        """A dose's average curve needs no control, nor every dose in every stratum."""
        source, earlier = self._open(progress)
        with Notes(earlier).collecting() as notes:
            design = self.design.as_in_model(model, source, notes) if model else self.design
            if self._outcomes:  # which were joined as numbers
                design = replace(design, success=None)
            design = design_of_log(design, source) if is_log(design, source) else design
            source = CountedSource.of(source, design.count)
            if for_curve and design.treatment:
                control = design.control or str(lowest_dose(source, design.treatment))
                design = replace(design, control=control, strata=())
            if identifier := design.id:
                design = replace(design, ignore=[*design.ignore, identifier])
                if not design.group and source.has_repeats(identifier):
                    design = replace(design, group=identifier)
            trial = read_trial(source, design, notes, model, may_be_certain=may_be_certain)
            job = Job(source=source, design=design, trial=trial, memory=self._memory, notes=notes)
            job = job.with_people_as_groups()
            if job.design.strata and job.design.group != design.group:
                # The strata must know the groups, which decide their levels.
                job = replace(job, trial=read_trial(source, job.design, notes, model))
            check_log(job.trial, job.design, notes)
            yield job

    def _open(self, progress: bool | None = None) -> tuple[Source, Notes]:
        """The table, and what was said of it when it was opened."""
        if not self._opened:
            with Notes().collecting() as notes, stage("Reading the table", progress):
                self._opened = self._joined(notes), notes
        self._opened[0].hides_progress = None if progress is None else not progress
        return self._opened

    def _joined(self, notes: Notes) -> Source:
        def opened(table: Any, outcomes: Any = None) -> Source:
            source = open_source(table, options=self._options, memory=self._memory, notes=notes)
            if outcomes is not None:
                join_outcomes(source, opened(outcomes), self.design, notes)
            return source

        tables, outcomes = self._tables, self._outcomes
        if len(tables) == 1:
            return opened(*tables, *outcomes)
        if len(outcomes) > 1:
            tables = [opened(*pair).to_arrow() for pair in zip(tables, outcomes, strict=True)]
            outcomes = []
        elif any(map(path_of, tables)):
            tables = [opened(table).to_arrow() for table in tables]
        source = opened(joined_tables(tables), *outcomes)
        source.name = source.title = "the joined table"
        if self.design.id:
            require_like_identifiers(source, self.design.id, list(map(len, tables)))
        return source


def _as_list(tables: Any) -> list[Any]:
    return list(tables) if isinstance(tables, list | tuple) else [tables]

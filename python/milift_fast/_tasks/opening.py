"""An experiment's table, which is opened once for all of its jobs."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .._io import Source, TextOptions, files_of, path_of
from .._models import Model
from .counts import CountedSource
from .design import Design
from .doses import lowest_dose
from .job import Job
from .memory import Memory
from .notes import Notes, stage
from .reading import open_source, read_trial


class ExperimentTable:
    """A file is read when the first job needs it."""

    def __init__(self, data: Any, design: Design, options: TextOptions, memory: Memory) -> None:
        self.design = design
        self.path = path_of(data)
        self._data = data
        self._options = options
        self._memory = memory
        self._opened: tuple[Source, Notes] | None = None
        if self.path:
            files_of(self.path)  # so that a wrong path is an error now
        else:
            self._open()  # so that a wrong frame is an error now

    @contextlib.contextmanager
    def job(
        self, model: Model | None = None, progress: bool | None = None, *, for_curve: bool = False
    ) -> Iterator[Job]:
        """A dose's average curve needs no control, nor every dose in every stratum."""
        source, earlier = self._open(progress)
        with Notes(earlier).collecting() as notes:
            design = self.design.as_in_model(model, source, notes) if model else self.design
            source = CountedSource.of(source, design.count)
            if for_curve and design.treatment:
                control = design.control or str(lowest_dose(source, design.treatment))
                design = replace(design, control=control, strata=())
            trial = read_trial(source, design, notes, model)
            job = Job(source=source, design=design, trial=trial, memory=self._memory, notes=notes)
            job = job.with_people_as_groups()
            if job.design.strata and job.design.group != design.group:
                # The strata must know the groups, which decide their levels.
                job = replace(job, trial=read_trial(source, job.design, notes, model))
            yield job

    def _open(self, progress: bool | None = None) -> tuple[Source, Notes]:
        """The table, and what was said of it when it was opened."""
        if not self._opened:
            with Notes().collecting() as notes, stage("Reading the table", progress):
                self._opened = open_source(self._data, self._options, self._memory, notes), notes
        self._opened[0].hides_progress = None if progress is None else not progress
        return self._opened

"""Learns from a past mailing, which had no control group, who gives and how much."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._inputs import Array
from .._io import checked_numbers
from .._models import Predictor
from .checking import context_of
from .deciding import open_customers
from .design import Design
from .features import candidate_features, usable_features
from .notes import Notes


def fit_mailing(
    data: Any,
    *,
    responded: str,
    amount: str,
    weight: str | None,
    features: Sequence[str],
    ignore: Sequence[str],
    keep: Sequence[str],
    response_rate: float | None,
    seed: int,
    memory_limit: str,
    **text_options: Any,
) -> tuple[Predictor, str]:
    """The model, for `decide`, and a sentence on what it was fitted on."""
    from ..cost import DirectDecision, Responses, column_findings

    design = Design(features=features, ignore=ignore, keep=keep)
    with Notes().collecting() as notes:
        source = open_customers(data, memory_limit, text_options, notes)
        flag = source.field(responded, "flags")
        gift = source.field(amount, "numbers", source.rows_with_one(responded))
        weighting = [source.field(weight, "numbers")] if weight else []
        pieces: list[list[Array]] = []
        for batch in source.batches([flag, gift, *weighting]):
            flags = checked_numbers(batch, flag, source.title, "flags")
            checked_numbers(batch.where(flags == 1), gift, source.title)
            weights = [
                checked_numbers(batch, field, source.title, "weights") for field in weighting
            ]
            pieces.append([flags, batch.array(gift), *weights])
        flags, amounts, *weights = map(np.concatenate, zip(*pieces, strict=True))

        roles = [field.name for field in (flag, gift, *weighting)]
        candidates = candidate_features(source, design, roles, notes)
        table = source.read(candidates)
        sample_weight = weights[0] if weights else None
        responses = Responses.of(table, table.n_rows, flags, amounts, sample_weight)
        context = context_of(source, design)
        findings = column_findings(table, responses, context)
        usable = [
            field.name for field in usable_features(candidates, findings, source.title, notes)
        ]
        decider = DirectDecision(
            response_rate=response_rate,
            keep=[name for name in usable if name in (*context.keep, *context.features)],
            random_state=seed,
        )
        decider.fit(table.only(usable), flags, amounts, sample_weight)
    noun = "feature" if len(usable) == 1 else "features"
    told = f"Fitted on {table.n_rows:,} rows and {len(usable)} {noun} of {source.name}."
    return decider.to_predictor(), told

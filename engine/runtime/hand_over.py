"""Where in a pipeline its rows change hands, if they do."""

from typing import NamedTuple

from pelton.planner.physical import pipelines as p
from pelton.runtime.placement import Placement
from pelton.settings import Settings
from pelton.sources.reader import Reader

_ENOUGH_SPLITS_PER_WORKER = 2


class HandOver(NamedTuple):
    """One that `is_planned` is an Exchange. One that `spreads` may cut batches into smaller parcels."""

    below: tuple[p.Operator, ...]
    above: tuple[p.Operator, ...]
    is_planned: bool
    spreads: bool


def hand_over(
    pipeline: p.Pipeline, reader: Reader, placement: Placement, settings: Settings
) -> HandOver | None:
    """Besides a planned exchange, there are three reasons for one, which all use the same machinery."""
    operators, may_spread = pipeline.operators, settings.scan_shuffle_strategy != "disabled"
    for at, operator in enumerate(operators):
        if isinstance(operator, p.Exchange):
            return HandOver(operators[:at], operators[at + 1 :], is_planned=True, spreads=True)
    # Remote calls overlap within a batch, so small ones are gathered, and the scan keeps its own workers.
    for at, operator in enumerate(operators if placement.is_remote else ()):
        if any(definition.is_remote for definition in p.definitions_of([operator])):
            return HandOver(operators[:at], operators[at:], is_planned=False, spreads=True)
    # Processes can't read the caller's memory.
    is_needed = reader.is_local and placement.needs_processes
    # An earlier stage, such as a LIMIT, may leave few splits for a costly function.
    is_costly = any(each.is_unbounded for each in placement.definitions if each not in reader.definitions)
    if is_costly and may_spread and not isinstance(pipeline.source, p.ReadTable):
        is_starved = reader.splits < _ENOUGH_SPLITS_PER_WORKER * settings.workers
        is_needed = is_starved and reader.rows > 1 and settings.workers > 1
    return HandOver((), operators, is_planned=False, spreads=may_spread) if is_needed else None

"""Cuts a pipeline into the segments between which its rows change hands. Most pipelines are one segment."""

from collections.abc import Sequence
from typing import NamedTuple

from pelton.config.settings import Settings
from pelton.execution.placement import Placement
from pelton.execution.protocols import Operator
from pelton.execution.reader import Reader
from pelton.planner.physical import pipelines as p

_ENOUGH_SPLITS_PER_WORKER = 2


class Segment(NamedTuple):
    """Operators that run in the same tasks.

    The hand-over that feeds them `is_planned` if it is an Exchange, and `spreads` if it cuts batches up.
    """

    operators: list[Operator]
    is_planned: bool = False
    spreads: bool = True


def segments_of(
    source: p.Source,
    operators: Sequence[Operator],
    stage: p.Stage,
    reader: Reader,
    placement: Placement,
    settings: Settings,
) -> list[Segment]:
    segments, steps = [Segment([])], [*(operator.node for operator in operators), stage.sink]
    serial = _serial_steps(steps, reader, stage.may_stop) if placement.is_serial else range(0)
    is_remote = is_after_serial = False
    for at, step in enumerate(steps):
        definitions = p.definitions_of([step]) if placement.has_user_code else ()
        is_fresh = len(segments) > 1 and not segments[-1].operators
        if at < len(operators) and operators[at].node.is_exchange:
            segments, is_remote = [*segments, Segment([], is_planned=True)], False
            continue
        # Calls that have state share one segment, which has one task. Other work keeps the workers.
        if at in serial:
            if at == serial.start:
                is_planned = is_fresh and segments.pop().is_planned
                segments.append(Segment([], is_planned, spreads=False))
            is_remote, is_after_serial = False, True
        # Remote calls get a segment of their own. Its batches are gathered so that calls overlap, and it
        # waits on threads of its own, while the scan and any plain Python keep the workers.
        elif any(definition.is_remote for definition in definitions):
            segments += [Segment([])] * (not is_remote and not is_fresh)
            is_remote, is_after_serial = True, False
        elif (is_remote or is_after_serial) and not all(each.is_compiled for each in definitions):
            segments, is_remote, is_after_serial = [*segments, Segment([])], False, False
        segments[-1].operators.extend(operators[at : at + 1])
    may_spread = settings.scan_shuffle_strategy != "disabled"
    first = segments[0].operators
    own = placement if len(segments) == 1 else placement.of(first, reader)
    if _needs_hand_over(source, reader, own, settings.workers if may_spread else 1):
        segments[:1] = [Segment([]), Segment(first, spreads=may_spread)]
    return segments


def _serial_steps(steps: Sequence[p.Node], reader: Reader, may_stop: bool) -> range:
    """Span the steps with state, and go on to any limit that must stop them. Step -1 is the reader."""
    places = [-1] * any(each.is_serial for each in reader.definitions)
    places += [at for at, step in enumerate(steps) if p.is_serial([step])]
    return range(places[0], len(steps) if may_stop else places[-1] + 1)


def columns_after(source: p.Source, segments: list[Segment], at: int, sink: p.Sink) -> p.Columns:
    """List the columns that segment number `at` hands to the next."""
    below = [operator.node for segment in segments[: at + 1] for operator in segment.operators]
    above = [operator for segment in segments[at + 1 :] for operator in segment.operators]
    hidden = tuple(column for operator in above for column in operator.hidden_columns)
    return p.columns_between(source, below, [operator.node for operator in above], sink) + hidden


def is_honoured(segments: list[Segment]) -> bool:
    """Whether the source's tasks run the start of its consumer too. Some calls can't leave the caller."""
    return len(segments) == 1 or bool(segments[0].operators)


def _needs_hand_over(source: p.Source, reader: Reader, placement: Placement, workers: int) -> bool:
    """Tell whether the source needs a segment of its own.

    Processes can't read the caller's memory, and an earlier stage may leave few splits for a costly call.
    """
    if placement.is_serial:
        return False
    if source.is_scan:
        return reader.is_local and placement.needs_processes and placement.has_steps
    if source.shuffles_locally:
        return False
    is_costly = any(each.is_unbounded for each in placement.definitions if each not in reader.definitions)
    return (
        is_costly and workers > 1 and reader.rows > 1 and reader.splits < _ENOUGH_SPLITS_PER_WORKER * workers
    )

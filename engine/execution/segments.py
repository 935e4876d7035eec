"""Cuts a pipeline into the segments between which its rows change hands. Most pipelines are one segment."""

from collections.abc import Sequence
from typing import NamedTuple

from pelton.config.settings import Settings
from pelton.execution.placement import Placement
from pelton.io.table import Reader
from pelton.planner.physical import pipelines as p

_ENOUGH_SPLITS_PER_WORKER = 2


class Segment(NamedTuple):
    """The hand-over that feeds it `is_planned` if it is an Exchange, and `spreads` if it cuts batches up."""

    operators: list[p.Operator]
    is_planned: bool = False
    spreads: bool = True


def segments_of(
    pipeline: p.Pipeline, stage: p.Stage, reader: Reader, placement: Placement, settings: Settings
) -> list[Segment]:
    segments, steps = [Segment([])], (*pipeline.operators, stage.sink)
    serial = _serial_steps(steps, reader, stage.may_stop) if placement.is_serial else range(0)
    is_remote = is_after_serial = False
    for at, step in enumerate(steps):
        definitions = p.definitions_of([step]) if placement.has_user_code else ()
        is_fresh = len(segments) > 1 and not segments[-1].operators
        if isinstance(step, p.Exchange):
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
        if not isinstance(step, p.Sink):
            segments[-1].operators.append(step)
    may_spread = settings.scan_shuffle_strategy != "disabled"
    first = segments[0].operators
    own = placement if len(segments) == 1 else placement.of(first, reader)
    if _needs_hand_over(pipeline, reader, own, settings.workers if may_spread else 1):
        segments[:1] = [Segment([]), Segment(first, spreads=may_spread)]
    return segments


def _serial_steps(steps: Sequence[p.Operator | p.Sink], reader: Reader, may_stop: bool) -> range:
    """From the first with state to the last, or on to a limit that must stop them. -1 is the reader."""
    places = [-1] * any(each.is_serial for each in reader.definitions)
    places += [at for at, step in enumerate(steps) if p.is_serial([step])]
    return range(places[0], len(steps) if may_stop else places[-1] + 1)


def is_honoured(segments: list[Segment]) -> bool:
    """Whether the source's tasks run the start of its consumer too. Some calls can't leave the caller."""
    return len(segments) == 1 or bool(segments[0].operators)


def _needs_hand_over(pipeline: p.Pipeline, reader: Reader, placement: Placement, workers: int) -> bool:
    """Processes can't read the caller's memory. An earlier stage may leave few splits for a costly call."""
    if placement.is_serial:
        return False
    if isinstance(pipeline.source, p.ReadTable):
        return reader.is_local and placement.needs_processes and placement.has_steps
    if isinstance(pipeline.source, p.ReadGraph):
        return False  # It makes enough splits.
    is_costly = any(each.is_unbounded for each in placement.definitions if each not in reader.definitions)
    return (
        is_costly and workers > 1 and reader.rows > 1 and reader.splits < _ENOUGH_SPLITS_PER_WORKER * workers
    )

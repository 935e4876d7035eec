"""Shrinks a body before it is spelled out, so that rules may be careless and compiling stays quick."""

from collections import defaultdict
from collections.abc import Sequence

from pelton.kernels.compiler import routine as r
from pelton.kernels.compiler.routine import Instruction, Operand

Blocks = list[list[Instruction]]


def simplified(blocks: Blocks) -> Blocks:
    return _without_detours(_without_unused(_without_copies(_without_dead_ends(blocks))))


def _successors(block: Sequence[Instruction]) -> Sequence[int]:
    action, subject, *_ = block[-1]
    return [subject] if action == "jump" else subject if action == "branch" else ()


def _renumbered(blocks: Blocks, kept: Sequence[int], numbers: dict[int, int]) -> Blocks:
    result = []
    for *body, last in (blocks[number] for number in kept):
        onward = tuple(numbers[successor] for successor in _successors([last]))
        result.append([*body, last._replace(subject=onward if onward[1:] else onward[0]) if onward else last])
    return result


def _without_dead_ends(blocks: Blocks) -> Blocks:
    """Replace all the blocks that can only give up by one that does so at once."""
    predecessors = defaultdict(list)
    for number, block in enumerate(blocks):
        for successor in _successors(block):
            predecessors[successor].append(number)
    pending = [number for number, block in enumerate(blocks) if block[-1][:2] == ("return", r.RETURNED)]
    kept: set[int] = set()
    while pending:
        if (number := pending.pop()) not in kept:
            kept.add(number)
            pending += predecessors[number]
    numbers = defaultdict(lambda: len(kept), {old: new for new, old in enumerate(sorted(kept))})
    return [*_renumbered(blocks, sorted(kept), numbers), [Instruction("return", r.GAVE_UP)]]


def _without_copies(blocks: Blocks) -> Blocks:
    """Replace each register that is only ever moved to from one operand, or from itself, by that operand."""
    sources: defaultdict[str, list[Operand]] = defaultdict(list)
    for action, _, targets, operands in (instruction for block in blocks for instruction in block):
        for target, operand in zip(targets, operands, strict=True) if action == "move" else ():
            sources[target].append(operand)
    same: dict[Operand, Operand] = {}

    def origin(operand: Operand) -> Operand:
        while isinstance(operand, str) and operand in same:
            operand = same[operand]
        return operand

    count = -1
    while count < len(same):
        count = len(same)
        for target in [target for target in sources if target not in same]:
            # Spelling tells 0.0 from -0.0.
            others = {repr(each): each for each in map(origin, sources[target]) if each != target}
            if len(others) == 1:
                (same[target],) = others.values()
    return [[each._replace(operands=tuple(map(origin, each.operands))) for each in block] for block in blocks]


def _without_unused(blocks: Blocks) -> Blocks:
    instructions = [instruction for block in blocks for instruction in block]
    sources: dict[Operand, list[Operand]] = {}
    pending: list[Operand] = []
    for action, _, targets, operands in instructions:
        if not targets or action == "recurse":
            pending += [*targets, *operands]
        for position, target in enumerate(targets):
            sources.setdefault(target, []).extend([operands[position]] if action == "move" else operands)
    needed: set[Operand] = set()
    while pending:
        if (operand := pending.pop()) not in needed:
            needed.add(operand)
            pending += sources.get(operand, ())
    return [[kept for each in block if (kept := _trimmed(each, needed))] for block in blocks]


def _trimmed(instruction: Instruction, needed: set[Operand]) -> Instruction | None:
    action, _, targets, operands = instruction
    if action == "move":
        pairs = [pair for pair in zip(targets, operands, strict=True) if pair[0] in needed]
        return Instruction(action, None, *zip(*pairs, strict=True)) if pairs else None
    return None if targets and needed.isdisjoint(targets) else instruction


def _without_detours(blocks: Blocks) -> Blocks:
    """Skip the blocks that do nothing but jump. Each can reach a return, so they form no loop."""

    def destination(number: int) -> int:
        while number and blocks[number][0].action == "jump":
            number = blocks[number][0].subject
        return number

    kept = [number for number in range(len(blocks)) if destination(number) == number]
    places = {old: new for new, old in enumerate(kept)}
    return _renumbered(blocks, kept, {number: places[destination(number)] for number in range(len(blocks))})

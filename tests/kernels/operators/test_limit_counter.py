import mmap
import multiprocessing
import random
from concurrent.futures import ThreadPoolExecutor
from ctypes import addressof, c_char

from hypothesis import given, settings
from hypothesis import strategies as st

from pelton.kernels.compiler.memory import window
from pelton.kernels.operators.limit_counter import (
    COUNTER_BYTES,
    RING_SPLITS,
    Observer,
    start_counter,
    threshold,
)
from pelton.kernels.vectors.buffers import HeapBuffer


def test_threshold_is_exact():
    assert threshold(3, 7, 1.1) == 11
    assert threshold(0, 3, 1.5) == 5
    assert threshold(2**62, 2**62 + 1, 1.0) == 2**63 + 1
    assert threshold(1, 1, 1e300) == 2 * 10**300


def test_threshold_past_64_bits_does_not_wrap():
    memory = HeapBuffer.of(COUNTER_BYTES)
    start_counter(memory, 2**64 + 5, 0, in_order=True)
    assert not Observer(memory).observe(0, 10**15, is_last=True)


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.lists(st.integers(0, 5), max_size=3), max_size=12),
    st.integers(1, 30),
    st.booleans(),
    st.data(),
)
def test_it_fires_at_the_first_moment_that_it_may(splits, wanted, in_order, data):
    memory, first = HeapBuffer.of(COUNTER_BYTES), RING_SPLITS - 3
    start_counter(memory, wanted, first, in_order=in_order)
    waiting = {number: [*batches, None] for number, batches in enumerate(splits)}
    told, has_fired = [0] * len(splits), False
    while waiting:
        number = data.draw(st.sampled_from(sorted(waiting)))
        rows = waiting[number].pop(0)
        if rows is None:
            del waiting[number]
        told[number] += rows or 0
        counted = sum(told[: min(waiting) + 1] if in_order and waiting else told)
        fires = Observer(memory).observe(first + number, rows or 0, is_last=rows is None)
        assert fires == (counted >= wanted and not has_fired)
        has_fired |= fires


def test_rows_too_far_ahead_for_the_ring_are_counted_later():
    memory = HeapBuffer.of(COUNTER_BYTES)
    start_counter(memory, 10, 0, in_order=True)
    behind, ahead = Observer(memory), Observer(memory)
    assert not ahead.observe(RING_SPLITS, 10)
    assert not any(behind.observe(split, 0, is_last=True) for split in range(RING_SPLITS))
    assert ahead.observe(RING_SPLITS, 0, is_last=True)


PROCESSES, OBSERVERS, ROUNDS, SPLITS = 8, 32, 40, 3 * RING_SPLITS
WANTED = SPLITS


def rows_in(split):
    return split * 7 % 5


def race(path, process, barrier, firings):
    """Each observer notes a split's rows as emitted before it counts them, as a task does."""
    with open(path, "r+b") as file:
        memory = mmap.mmap(file.fileno(), 0)
    base = addressof(c_char.from_buffer(memory))

    def observe(number):
        rng = random.Random(number)
        for round in range(ROUNDS):
            start = round * (COUNTER_BYTES + SPLITS)
            observer, emitted = Observer(base + start), start + COUNTER_BYTES

            def tell(split, rows, observer=observer, emitted=emitted, round=round, **last):
                if observer.observe(split, rows, **last):
                    firings.put((round, memory[emitted : emitted + SPLITS]))

            barrier.wait(120)
            for split in range(number, SPLITS, OBSERVERS):
                memory[emitted + split] = 1
                early = rng.randint(0, rows_in(split))
                tell(split, early)
                tell(split, rows_in(split) - early, is_last=True)
            # What was too far ahead is told with the next observation.
            for _ in range(SPLITS // RING_SPLITS):
                barrier.wait(120)
                tell(SPLITS + number, 0)

    with ThreadPoolExecutor(OBSERVERS // PROCESSES) as threads:
        list(threads.map(observe, range(process, OBSERVERS, PROCESSES)))
    firings.put(None)


def test_32_racing_observers_fire_it_once_and_never_early(tmp_path):
    test_threshold_past_64_bits_does_not_wrap()  # Compiles the kernel once, for all the processes.
    path, memory = tmp_path / "counters", HeapBuffer.of(COUNTER_BYTES)
    with path.open("wb") as file:
        for round in range(ROUNDS):
            start_counter(memory, WANTED, 0, in_order=round % 2 == 0)
            file.write(bytes(window(memory, COUNTER_BYTES)) + bytes(SPLITS))
    context = multiprocessing.get_context("spawn")
    barrier, firings = context.Barrier(OBSERVERS), context.Queue()
    racers = [
        context.Process(target=race, args=(path, n, barrier, firings), daemon=True) for n in range(PROCESSES)
    ]
    for racer in racers:
        racer.start()
    fired = [firing for _ in racers for firing in iter(lambda: firings.get(timeout=180), None)]
    for racer in racers:
        racer.join()
    assert sorted(round for round, _ in fired) == list(range(ROUNDS))
    for round, emitted in fired:
        counted = emitted.split(b"\0")[0] if round % 2 == 0 else emitted
        assert sum(rows_in(split) for split, was in enumerate(counted) if was) >= WANTED

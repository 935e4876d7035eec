"""Functions that use containers and exceptions. Each takes `op`, which chooses what it does."""

import bisect
import datetime as dt
import functools
import heapq
import itertools
import math
import operator
import statistics
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

import numpy as np

SAMPLES = []


def choosing(count):
    def declare(function):
        function.choices = count
        SAMPLES.append(function)
        return function

    return declare


@choosing(8)
def changing_lists(op: int, xs: list[int], n: int) -> list[int]:
    items = [1, 2]
    alias = items
    alias += xs
    if op == 0:
        items.insert(n, 7)
        items.reverse()
    elif op == 1:
        items.append(items.pop(n) + items.pop(0))
    elif op == 2:
        items[n:3] = items
    elif op == 3:
        del items[1:n], items[-1]
    elif op == 4:
        items[n] = items.count(n)
        items.remove(2)
    elif op == 5:
        items.extend(items)
        items = items[n::-2] + [0] * (n % 3)
    elif op == 6:
        for item in items:
            if item == 1 and len(items) < 9:
                items.append(1)
    else:
        first, *middle, last = items
        return [last, *middle, first]
    return alias if op < 5 else items


@choosing(5)
def changing_parameters(op: int, xs: list[float], rows: list[list[int]]) -> list[list[float]]:
    if op == 0:
        xs.sort(reverse=True)
    elif op == 1:
        rows[0].append(len(rows))
    elif op == 2:
        grid = [[0] * 2 for _ in range(2)]
        grid[1][0] += 1.5
        return grid + [[0]] * 2
    elif op == 3:
        grid = [[1, 2], [3, 4]]
        grid[len(xs) % 2].append(5)
        return grid
    return [xs, *rows]


@choosing(7)
def sorting(op: int, words: list[str], xs: list[float]) -> list[str]:
    if op == 0:
        return sorted(word for word in words if word is not None)
    if op == 1:
        return sorted(words, key=len, reverse=True)
    if op == 2:
        return [word for _, word in sorted(zip(xs, words, strict=False))]
    if op == 3:
        return sorted(set(words), key=lambda word: (-len(word), word))
    if op == 4:
        return [max(words, key=len, default="none"), min(words, default="none")]
    if op == 5:
        return heapq.nlargest(2, words, key=len)
    own = list(words)
    own.sort(key=own.count)
    return own


@choosing(7)
def dicts(op: int, words: list[str], n: int) -> dict[str, int]:
    counts = {}
    for word in words:
        counts[word] = counts.get(word, 0) + 1
    if op == 1:
        counts.pop("tea", None)
        counts.setdefault("tea", n)
    elif op == 2:
        return {key: value * 2 for key, value in reversed(counts.items()) if key in counts}
    elif op == 3:
        return {"first": 1, **counts} | dict(last=n)  # noqa: C408
    elif op == 4:
        return dict([counts.popitem()], size=len(counts))
    elif op == 5:
        return dict.fromkeys(words, int(counts == {"a": 1}))
    elif op == 6:
        for key in list(counts)[::2]:
            del counts[key]
    return counts


@choosing(5)
def counting(op: int, words: list[str], n: int) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for at, word in enumerate(words):
        groups[word].append(at)
    counts = Counter(words)
    if op == 1:
        return {word: [count] for word, count in counts.most_common(n % 3)}
    if op == 2:
        return {word: [count, counts["absent"]] for word, count in (counts - Counter(["a"])).items()}
    if op == 3:
        nested = defaultdict(lambda: defaultdict(int))
        for word in words:
            nested[word][len(word)] += 1
        return {word: list(inner.values()) for word, inner in nested.items()}
    if op == 4:
        return {word: [sum(1 for _ in group)] for word, group in itertools.groupby(words)}
    return groups


@choosing(4)
def many_keys(op: int, n: int) -> int:
    table, n = {}, n % 500
    for number in range(n):
        table[number * 7 % 101 if op else (number, None)] = number
        if op == 2 and number % 3 == 0:
            del table[next(iter(table))]
    if op == 3:
        return table.get(7.0, -1) + table.get(True, -1) + ("7" in table)
    return sum(at * value for at, value in enumerate(table.values()))


@choosing(6)
def sets(op: int, xs: list[int], ys: list[int]) -> list[int]:
    ours, theirs = set(xs), {y for y in ys if y is not None}
    if op == 0:
        return sorted(theirs & ours) + sorted(theirs - {1, 2})
    if op == 1:
        return [len(ours | theirs), len(ours ^ theirs), sum(theirs), max(theirs, default=0)]
    if op == 2:
        return [ours <= theirs, ours == theirs, ours.isdisjoint(ys), theirs > {1}]
    if op == 3:
        theirs |= {5}
        theirs.discard(1)
    elif op == 4:
        theirs.remove(2)
    return sorted(theirs)


@choosing(4)
def queues(op: int, xs: list[int], n: int) -> list[int]:
    queue, heap = deque(xs, maxlen=3 if op else None), []
    if op == 1:
        queue.appendleft(n)
    elif op == 2:
        queue.append(queue.popleft())
    elif op == 3:
        for x in [*xs, *range(n % 9, 0, -1)]:
            heapq.heappush(heap, x)
        heap.append(heapq.heappop(heap))
        heapq.heapify(heap)
        return heap
    return list(queue)


@choosing(8)
def iterating(op: int, xs: list[float], ys: list[int]) -> list[float]:
    if op == 0:
        return [b - a for a, b in itertools.pairwise(xs)]
    if op == 1:
        return list(itertools.accumulate(filter(None, ys)))
    if op == 2:
        return list(map(operator.mul, xs, ys))
    if op == 3:
        return [a + b + c for a, b, c in zip(ys, reversed(ys), range(9), strict=False)]
    if op == 4:
        return [functools.reduce(max, itertools.chain(ys, [1]), 0), statistics.median(xs)]
    if op == 5:
        return [max(0, *ys[:3]), bisect.bisect(ys, 2), ys.index(1) if 1 in ys else -1]
    if op == 6:
        return [ys < [2, 1], ys == ys[::-1], tuple(ys) == (1, 2)]
    return [a * b for a, b in itertools.combinations(ys, 2)]


@choosing(9)
def arrays(op: int, xs: list[float], ys: list[int]) -> list[float]:
    if not xs or not ys:
        return []
    values, counts = np.array(xs), np.asarray(ys, dtype=int)
    if op == 0:
        return [values.sum(), np.mean(xs), values.std(), counts.mean(), counts.sum()]
    if op == 1:
        return (values - values.mean()) ** 2 / 3
    if op == 2:
        return [np.median(counts), np.percentile(counts, 90), np.quantile(values + 1, 0.3)]
    if op == 3:
        return values[(values > 1) & ~np.isnan(values)].tolist()
    if op == 4:
        return [(counts > 1).sum(), (values >= 1).mean(), values.size, np.argmax(counts), counts.min()]
    if op == 5:
        return np.cumsum(np.diff(values))
    if op == 6:
        return counts[1:] * values[0] - counts[:-1]
    if op == 7:
        return np.sqrt(abs(values)).clip(0.5, 1)
    return [np.var(counts, ddof=1), max(values)]


class Order(TypedDict):
    item: str
    sizes: list[int]
    price: float


@choosing(6)
def structs(op: int, orders: list[Order], prices: dict[str, float]) -> list[Order]:
    if op == 0:
        return sorted(orders, key=lambda order: order["price"])
    if op == 1:
        return [{"item": order["item"], "price": prices.get(order["item"], 0)} for order in orders]
    if op == 2:
        return [(item, [len(prices)], price) for item, price in prices.items()]
    if op == 3:
        return [{"Item": "total", "price": sum(order["price"] * len(order["sizes"]) for order in orders)}]
    return [order for order in orders if (order["item"] in prices) == (op == 4)]


@choosing(2)
def changing_structs(op: int, orders: list[Order], prices: dict[str, float]) -> Order | None:
    for order in orders:
        order["sizes"].append(op)
        prices[order["item"]] = order["price"] = order["price"] + len(prices)
    return orders[-1] if orders and op else {"item": max(prices, key=prices.get, default=""), "sizes": ()}


class Point(NamedTuple):
    x: float
    y: float = 1.0

    def norm(self):
        return abs(self.x) + abs(self.y)


@dataclass
class Total:
    amount: float = 0.0

    def add(self, point):
        self.amount += point.norm()


@choosing(3)
def records(op: int, xs: list[float]) -> float:
    points, total = [Point(x) for x in xs], Total()
    for point in sorted(points, key=operator.itemgetter(1, 0)) if op else points:
        total.add(point)
    _, y = max(points) if op == 2 else Point(y=2, x=1)
    return total.amount + y


PLACES = {f"k{n}": {"rate": n / 10, "tags": ["a"] * (n % 3), "size": n if n % 2 else None} for n in range(50)}


@choosing(5)
def constant_tables(op: int, n: int, xs: list[float]) -> float:
    key = f"k{n}"
    if op == 0:
        return PLACES.get(key, {}).get("rate", -1.0)
    if op == 1:
        return len(PLACES[key]["tags"]) + (PLACES[key]["size"] or 0.5)
    if op == 2:
        return {0.5: 1, 2.0: 2}.get(n, 0) + sum("a" in place["tags"] for place in PLACES.values())
    if op == 3:
        try:
            return dt.date(2024, 3, 1).month + n
        except TypeError:
            return -1
    return math.fsum(map(abs, xs)) + statistics.mean([n % 7, 3])


def _flattened(items, at, into, scale=1):
    if at < len(items):
        into.append(items[at] * scale)
        return _flattened(items, at + 1, into, scale) + 1
    return 0


@choosing(1)
def recursing(op: int, xs: list[int]) -> list[int]:
    found = [7]
    return [_flattened(xs, 0, found, 2), *found]


class RefusedError(ValueError):
    pass


RATES = {("a", 1): 0.5, ("tea", 2): 1.5, ("", 0): 3.0}


def _checked(n):
    if n < 0:
        raise RefusedError("negative")
    assert n != 7
    return n


@choosing(7)
def catching(op: int, xs: list[int], n: int, word: str) -> float:
    trail = []
    try:
        try:
            if op == 0:
                return xs[n] / n
            if op == 1:
                return RATES[word, n]
            if op == 2:
                first, second = xs
                return first % second
            if op == 3:
                return sum(_checked(x) for x in xs) + _checked(n)
            if op == 4:
                return next(x for x in xs if x > n)
            if op == 5:
                return {word: 1}["a"] + max(xs)
        finally:
            trail.append(n)
    except (IndexError, KeyError):
        return -1 - len(trail)
    except RefusedError as error:  # noqa: F841
        return -3
    except (ValueError, ZeroDivisionError, StopIteration):
        return -4
    else:
        return len(trail)

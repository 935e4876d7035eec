"""Functions that must compile, by what they exercise. Each is compared with Python on awkward values."""

import bisect
import enum
import functools
import math
from collections import namedtuple
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import numpy as np

SAMPLES = []


def sample(function):
    SAMPLES.append(function)
    return function


def choosing(choices):
    """One sample for several operations, which saves a kernel for each. Its first argument picks one."""

    def declare(function):
        function.choices = choices
        return sample(function)

    return declare


# Integers


@choosing(12)
def integer_operators(op: int, a: int, b: int) -> int:
    match op:
        case 0:
            return a + b
        case 1:
            return a - b
        case 2:
            return a * b
        case 3:
            return a // b
        case 4:
            return a % b
        case 5:
            return a >> b
        case 6:
            return a << b % 70
        case 7:
            return (a & b) ^ (a | ~b)
        case 8:
            return abs(a) + -b
        case 9:
            whole, rest = divmod(a, b)
            return whole - rest
        case 10:
            return a.bit_length() * 100 + b.bit_count()
        case _:
            return min(a, b, 5) - max((a, b))


@sample
def overflow_on_the_way(a: int, b: int) -> int:
    return a * a * b // (a * b) % 1000


@choosing(6)
def integer_maths(op: int, a: int, b: int) -> int:
    if op == 0:
        return math.gcd(a, b)
    if op == 1:
        return math.lcm(a, b)
    if op == 2:
        return math.isqrt(a)
    if op == 3:
        return math.factorial(a % 30 - 2)
    return pow(a, b % 50 - 1, 1009) if op == 4 else a ** (b % 66)


@sample
def power_of_either_type(a: int, b: int) -> float:
    return a ** (b % 7 - 3)


@sample
def ratio(a: int, b: int) -> float:
    return a / b


@sample
def booleans_are_integers(a: bool, b: bool, c: int) -> int:
    return (a + b) * 100 + (a & b) * 10 + ((a and c) or -b) + (a is True) + (not c) + (a > b)


# Floats


@choosing(8)
def float_operators(op: int, a: float, b: float) -> float:
    if op < 4:
        return (a + b, a - b, a * b, -abs(a))[op]
    if op == 4:
        return a / b
    if op == 5:
        return a // b
    return a % b if op == 6 else a**b


@choosing(7)
def maths_of_two(op: int, a: float, b: float) -> float:
    if op == 0:
        return math.atan2(a, b)
    if op == 1:
        return math.hypot(a, b)
    if op == 2:
        return math.log(a, b)
    if op == 3:
        return math.fmod(a, b)
    if op == 4:
        return math.copysign(a, b)
    return min(a, b) if op == 5 else max(a, b) + math.isclose(a, b, rel_tol=0.5)


_OF_ONE = (math.sqrt, math.exp, math.log, math.log1p, math.sin, math.tan, math.acos, math.atanh, math.erf)


@choosing(len(_OF_ONE))
def maths_of_one(op: int, x: float) -> float:
    return _OF_ONE[op](x)


@choosing(5)
def powers_that_compilers_rewrite(op: int, x: float) -> float:
    return x**2 if op == 0 else x**0.5 if op == 1 else 10**x if op == 2 else 2.0**x if op == 3 else x**-1


@choosing(5)
def to_integers(op: int, x: float) -> int:
    return (int, round, math.floor, math.ceil, math.trunc)[op](x)


@sample
def rounding_to_digits(x: float, digits: int) -> float:
    return round(x, digits % 9)


@sample
def angles_and_classes(x: float) -> float:
    if math.isnan(x) or math.isinf(x):
        return -1.0
    return math.radians(x) + math.degrees(x) * x.is_integer()


@sample
def comparing_across_types(a: int, b: float) -> int:
    return (a < b) + 2 * (a == b) + 4 * (b <= a) + 8 * (0 < a < b)


# Types that change


@sample
def int_or_float(a: int, flag: bool) -> int:
    value = a if flag else 0.5
    return int(value * 2 // 2)


@sample
def total_starts_as_an_int(n: int, x: float) -> float:
    total = 0
    for i in range(n % 6):
        total += x * i if i % 2 else i
    return total


@sample
def optional(a: int | None, b: float | None, c: str | None) -> float | None:
    if a is None and c is None:
        return None
    return (a or 0) + b + len(c or "four")


@sample
def sometimes_unbound(a: int) -> int:
    if a > 0:
        result = a % 5
    return result


@sample
def raising_and_catching(a: int, b: int) -> int:
    assert a != 2, f"not {a}"
    if a == 3:
        raise ValueError(f"bad {a!r} and {b:>5}")
    try:
        return a % 100 // (b % 3)
    except ZeroDivisionError:
        return -1


# Control flow and calls


@sample
def loops(a: int, b: int) -> int:
    total = 0
    for i in range(a % 20, b % 15, b % 5 - 2):
        if i == 7:
            continue
        for j in reversed(range(i % 4)):
            total += i * j
            if total > 40:
                break
        else:
            total += 1
    while total > 10:
        total //= 3
    return total + (a in range(-5, 50, 3)) + len(range(b % 9, 7, 2))


@sample
def generators(a: int, x: float) -> float:
    def multiples(step):
        for i in range(4):
            yield i * step

    squares = sum(i * i for i in range(a % 9) if i != 3)
    pairs = sum(i * m for i, m in enumerate(multiples(x), 1))
    dot = sum(p * q for p, q in zip(multiples(2), (1, 10, 100), strict=False))
    return squares + pairs + dot + any(m > 2 for m in multiples(x)) + max(map(abs, multiples(x)))


def _scale(value, factor=2, *, offset=0):
    return value * factor + offset


def _total(*values):
    return sum(values)


def _multiplier(factor):
    return lambda value: value * factor


_triple = _multiplier(3)
_halve = functools.partial(_scale, factor=0.5)


@sample
def helpers_and_closures(a: int) -> float:
    count = 0

    def counted(value):
        nonlocal count
        count += 1
        return value

    from math import tau

    return _scale(counted(a), offset=1) + _triple(counted(a)) + _halve(a) + _total(a, 1, 2) + count * tau


def _fibonacci(n):
    return n if n < 2 else _fibonacci(n - 1) + _fibonacci(n - 2)


def _harmonic(n):
    return 0.0 if n == 0 else 1 / n + _harmonic(n - 1)


@sample
def recursion(a: int) -> float:
    return _fibonacci(a % 12) + _harmonic(a % 600)


class _Zone(enum.Enum):
    INNER = 3


@dataclass
class _Tariff:
    base: float
    MINIMUM = 2

    @property
    def double(self):
        return 2 * self.base

    def fare(self, km):
        return max(self.MINIMUM, self.base * km)


_TARIFF, _POINT = _Tariff(1.5), namedtuple("Point", "x y")(3, 4.5)


@sample
def constant_objects(km: float) -> float:
    x, y = _POINT
    return _TARIFF.fare(km) + _TARIFF.double + _Zone.INNER.value + _POINT.y + x * y


def _logged(function):
    @functools.wraps(function)
    def wrapper(*arguments, **options):
        return function(*arguments, **options) + 1

    return wrapper


@sample
@_logged
def unpacking(a: float, b: float) -> float:
    first, second = map(math.radians, [a, b])
    over = next((x for x in (a, b) if x > 0.5), -1.0)
    return _scale(*(first, second)) + over + round(b, ndigits=1)


@sample
def tuples_in_order(a: int, b: float, c: float) -> int:
    return (
        ((a, b) < (3, c)) + 2 * ((b, a) >= (c, 3, 0)) + 4 * ((a, b) == (a, c)) + (_Zone.INNER == _Zone.INNER)
    )


@sample
def whole_results(x: float, a: int) -> int:
    return x // 10 if a % 2 else pow(a, 65537, 10**12 + 39)


# Tables

_RATES = np.array([0.5, 1.25, -2.0, 0.0, 1e300])
_GRID = np.arange(12).reshape(3, 4)[::-1]
_SMALL = np.array([100, 120, -7], np.int8)
_SINGLES = np.array([0.1, 3.3, 1e30], np.float32)
_FLAGS = np.array([True, False, True])
_EDGES = np.array([-1.0, 0.0, 2.5, 2.5, 100.0])
_BRACKETS = [(10, 0.1, "low"), (100, 0.25, "middle"), (1000, 0.4, "very high indeed")]
_PRICES = {"tea": 2.5, "año": 1.0, "": 0.25, "a rather long name": 9.0}
_PRIMES = frozenset(n for n in range(2, 200) if all(n % d for d in range(2, n)))


@sample
def array_index(i: int) -> float:
    return 1 / _RATES[i] + len(_RATES) + _GRID[i % 4, 1] + _GRID[i % 3][-i % 5] + _GRID.shape[1]


@choosing(6)
def numpy_types(op: int, i: int, x: float) -> float:
    i %= 3
    if op == 0:
        return _SMALL[i] + _SMALL[0]
    if op == 1:
        return _SMALL[i] * x + _SMALL[i] / 3
    if op == 2:
        return _SINGLES[i] * x + 1
    if op == 3:
        return (_SINGLES[i] == 0.1) * 2 + (_SINGLES[i] > x) * 1
    return int(~_FLAGS[i] | (_RATES[i] > x)) if op == 4 else sum(rate * x for rate in _RATES)


@choosing(5)
def numpy_functions(op: int, x: float) -> float:
    if op == 0:
        return np.sqrt(x) + np.abs(x) + np.floor(x)
    if op == 1:
        return np.maximum(x, 1) - np.minimum(x, 2.5)
    if op == 2:
        return np.clip(x, -1, 3) + np.pi
    return np.searchsorted(_EDGES, x, side="right") if op == 3 else bisect.bisect_left([0, 1, 5], x)


@choosing(5)
def numpy_rounding(op: int, x: float, n: int) -> float:
    if op < 2:
        return round(max(0, x * _RATES[1]), 2) if op else np.round(x, n % 5) + np.round(x)
    if op == 2:
        return np.sign(x) + np.square(x) + np.sign(n) * _RATES.sum()
    return math.floor(np.int64(n)) % 10 if op == 3 else np.mod(x, n) + np.deg2rad(x)


_HOLIDAYS = {date(2020, 1, 1) + timedelta(3 * n): n for n in range(300)}


@sample
def holidays(day: date, key: str) -> int:
    week = day.isocalendar()
    dearer = sum(price > 2 for name, price in _PRICES.items() if name != key)
    return _HOLIDAYS.get(day, -1) + week.year * week[1] + week.weekday + dearer + ["12", "tea"].index(key)


@sample
def brackets(x: float) -> str | None:
    for limit, rate, name in _BRACKETS:
        if x * rate < limit:
            return name
    return None


@sample
def look_ups(key: str, n: int) -> float:
    price = _PRICES.get(key, -1) if n % 2 else _PRICES[key]
    return (
        price + (n in _PRIMES) + 2 * (n in (1, 2, 3)) + 4 * (key not in {"tea", "b"}) + {1: 8, 2: 9}.get(n, 0)
    )


# Text


@sample
def text_searches(text: str, part: str) -> int:
    found = (part in text) + 2 * text.startswith((part, "t")) + 4 * text.endswith(part) + 8 * (text < part)
    return found + 16 * (text == part) + 100 * text.find(part) + 10_000 * text.rfind(part) + 10**6 * len(text)


@sample
def text_counts(text: str, part: str) -> int:
    return text.count(part) + 100 * text.index(part)


@sample
def text_parts(text: str, a: int, b: int) -> str:
    return text[a] if b == 0 else text[a:b] if b % 2 else text[:b][a % 3 :]


@choosing(5)
def text_trims(op: int, text: str) -> str:
    if op < 3:
        return (text.strip(), text.lstrip("ta "), text.rstrip())[op]
    return text.removeprefix("a").removesuffix("ño") if op == 3 else chr(len(text) * 20)


@sample
def text_classes(text: str) -> int:
    tests = text.isdigit(), text.isalpha(), text.isspace(), text.isupper(), text.islower(), text.isascii()
    return sum(passed << at for at, passed in enumerate(tests))


@sample
def characters(text: str) -> int:
    code = 0
    for character in text:
        code = (code * 31 + ord(character) + (character in "aeiouñ")) % 1_000_003
    return code


@sample
def parsing(text: str) -> int:
    return int(text)


@sample
def blobs(content: bytes, at: int) -> bytes:
    return content[1:] if sum(content) % 2 or content[at] > 100 else content.strip()


# Dates and times


@sample
def date_parts(day: date) -> int:
    return day.year * 10**4 + day.month * 100 + day.day + day.weekday() * 10**8 + day.toordinal() * 10**9


@choosing(4)
def date_arithmetic(op: int, day: date, n: int) -> date:
    if op == 0:
        return day + timedelta(days=n)
    if op == 1:
        return day - timedelta(hours=n)
    return day.replace(day=n) if op == 2 else max(date(day.year, n, 29), date(2000, 1, 1))


@sample
def days_between(first: date, second: date) -> float:
    span = second - first
    return span.days + abs(span) / timedelta(weeks=1) + (first < second)


@sample
def clock(moment: datetime, n: int) -> datetime:
    start = datetime(moment.year, moment.month, moment.day, n % 25)
    if moment.date().isoweekday() > 5 or (moment - start).total_seconds() < -moment.microsecond:
        return moment.replace(minute=0, second=(start - moment).seconds % 60)
    return moment + timedelta(minutes=moment.hour) * n

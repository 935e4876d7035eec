"""A kernel means what its Python means, and one that can't is refused."""

import itertools

import pytest

from pelton.kernels.compiler.declare import Kernel
from pelton.planner.errors import InternalError

HEAD = "from pelton.kernels.compiler.primitives import narrow, wide\ndef kernel(a: int, b: int) -> int:\n"
BODIES = {
    "branches": "if a < b <= 3 and a:\n return 1\nelif not b or a in (4, 7):\n return a or -5\nreturn b",
    "rising": "t = i = 0\nfor i in range(a, b, 2):\n t += i\nreturn t + i if a else 9",
    "falling": "t = 0\nfor i in range(b, a, -1):\n t = t * 3 + i\nreturn t",
    "leaving": "t = 0\nwhile True:\n t += 1\n if t == a:\n  continue\n if t > b:\n  break\nreturn t",
    "swapping": "for _ in range(3):\n a, b = b, a + b\nc = d = a\n(e, f), g = (c, d), b\nreturn e + f - g",
    "tuples": "t = 0\nfor i, x in enumerate((a, b, 4)):\n if x == 2:\n  break\n t += i * x\nreturn (a, t)[1]",
    "to a float": "t = 1\nfor _ in range(2):\n for i in range(b):\n  t = t / 2 + a\nreturn int(t * 100)",
    "from a flag": "t = a > 0\nfor i in range(b):\n t += 2\nreturn max(t, min(a, b, 1), -(1 << 63))",
    "to 128 bits": "t = 1\nfor _ in range(b):\n t = wide(t) * (1 << 15) + a\nreturn narrow(t >> 50)",
}


def source_of(body):
    return HEAD + "".join(f"    {line}\n" for line in body.splitlines())


@pytest.mark.parametrize("name", BODIES)
def test_a_kernel_gives_what_python_does(name):
    source, names = source_of(BODIES[name]), {"wide": int, "narrow": int}
    exec(source.partition("\n")[2], names)
    pairs = list(itertools.product((-2, 0, 2, 4), (0, 2, 3, 7)))
    assert [Kernel(source, 2)(*pair) for pair in pairs] == [names["kernel"](*pair) for pair in pairs]


@pytest.mark.parametrize(
    "body", ["return [a][0]", "return (a, b)[a]", "x = a\nif b:\n x = (a, b)\nreturn x", "assert a\nreturn 0"]
)
def test_what_a_kernel_cannot_do_is_refused(body):
    with pytest.raises(InternalError, match="could not compile"):
        Kernel(source_of(body), 2)(1, 2)

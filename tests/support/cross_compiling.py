"""Lets a native process compile the kernels of an emulated one, which would take many times as long.

`python cross_compiling.py CPU COMMAND...` runs the command, and serves each of its processes that has called
`use_server`. Those still name, cache, load and run the kernels themselves. They are compiled for the `CPU`
that is emulated, which LLVM can't find out, since QEMU shows it the host's /proc/cpuinfo.
"""

import os
import sys
import types

_VARIABLE = "PELTON_TEST_COMPILER"
_COMPILER = "pelton.kernels.compiler.compiler"


def use_server():
    """Stand in for the compiler's module, if there is a server."""
    if _VARIABLE in os.environ:
        sys.modules[_COMPILER] = types.ModuleType(_COMPILER)
        sys.modules[_COMPILER].compile_source = _ask


def _ask(source, symbol, target):
    from multiprocessing.connection import Client

    from pelton.kernels.compiler.machine import check_symbols

    with Client(os.environ[_VARIABLE]) as server:
        server.send((source, symbol, target))
        answer = server.recv()
    if isinstance(answer, Exception):
        raise answer
    check_symbols(answer)
    return answer


def _serve(listener, cpu):
    from contextlib import suppress

    from pelton.kernels.compiler.compiler import compile_source

    while True:
        with suppress(OSError, EOFError), listener.accept() as client:  # A test may kill the client.
            source, symbol, target = client.recv()
            try:
                answer = compile_source(source, symbol, target._replace(cpu=cpu))
            except Exception as error:
                answer = error
            client.send(answer)


def _run(cpu, *command):
    import subprocess
    import threading
    from multiprocessing.connection import Listener

    listener = Listener(family="AF_UNIX", backlog=16)
    threading.Thread(target=_serve, args=(listener, cpu), daemon=True).start()
    return subprocess.call(command, env=os.environ | {_VARIABLE: listener.address})


if __name__ == "__main__":
    sys.exit(_run(*sys.argv[1:]))

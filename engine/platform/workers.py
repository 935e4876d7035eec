"""Workers and their pipes. It is imported only once one is needed, which in a short script is never."""

import sys

if sys.platform == "win32":
    from pelton.platform.windows.workers import Launcher, Parent, Pipe, Worker
else:
    from pelton.platform.posix.workers import Launcher, Parent, Pipe, Worker

__all__ = ["Launcher", "Parent", "Pipe", "Worker"]

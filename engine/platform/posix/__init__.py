"""Linux and macOS. `native` has the calls in which those two differ, and `starting` makes workers."""

import sys

if sys.platform == "darwin":
    from pelton.platform.posix import macos as native
    from pelton.platform.posix import spawning as starting
else:
    from pelton.platform.posix import forking as starting
    from pelton.platform.posix import linux as native

__all__ = ["native", "starting"]

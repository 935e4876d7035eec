"""Linux and macOS. `native` has the calls in which those two differ."""

import sys

if sys.platform == "darwin":
    from pelton.platform.posix import macos as native
else:
    from pelton.platform.posix import linux as native

__all__ = ["native"]

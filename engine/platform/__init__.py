"""All that differs between operating systems. `posix/` and `windows/` have the same names in six modules.

files       positioned reads, nameless files, locks, renames and syncs
memory      memory that processes share, and views of files
paths       how paths are spelt, and which names a file can have
processes   forks, and whether a process lives
resources   the CPUs and memory that may be used
workers     starting and interrupting workers, and their pipes
"""

import sys

if sys.platform == "win32":
    from pelton.platform.windows import files, memory, paths, processes, resources
else:
    from pelton.platform.posix import files, memory, paths, processes, resources

__all__ = ["files", "memory", "paths", "processes", "resources"]

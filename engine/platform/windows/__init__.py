"""Windows. Each name does what its namesake in `posix/` says, and is explained only where it differs."""

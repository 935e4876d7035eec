"""The ways to print rows. They stand apart so that `--help` need not import the engine."""

FORMATS = ("table", "csv", "json", "jsonl", "markdown")

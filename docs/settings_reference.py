"""Renders docs/settings.md from the declarations of the settings and the statistics."""

from dataclasses import fields
from pathlib import Path

from pelton.common import stats
from pelton.config import settings

PAGE = Path(__file__).with_name("settings.md")

_TEMPLATE = """\
# Settings and statistics

This page is generated from the declarations by `python docs/settings_reference.py`.

## Settings

Each is a keyword of `pelton.connect`, and works in `SET name = value` and `RESET name`. Sizes count a KB as
1,000 bytes and a KiB as 1,024. A change applies to the queries that start after it.

| Setting | Default | Allowed | Meaning |
|---|---|---|---|
{settings}

## Statistics

`result.stats` describes the result's last run. Tasks report their own figures, which are merged by the rule
shown.

| Statistic | Merge | Meaning |
|---|---|---|
{statistics}
"""


def render() -> str:
    rows = []
    for setting in fields(settings.Settings):
        allowed, doc = settings.DECLARATIONS[setting.name]
        name = f"`{setting.name}`" + (f" (also `{doc.alias}`)" if doc.alias else "")
        default = doc.default or f"`{setting.default!r}`"
        rows.append(f"| {name} | {default} | {allowed} | {doc.text} |")
    statistics = [
        f"| `{name}` | {rule.__name__.strip('_')} | {text} |"
        for name, (rule, text) in stats.DECLARATIONS.items()
    ]
    return _TEMPLATE.format(settings="\n".join(rows), statistics="\n".join(statistics))


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8")

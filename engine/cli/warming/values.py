"""Columns of varied values for any type, as SQL of a scrambled row number `n`."""

from typing import NamedTuple

from pelton.planner.types import VARCHAR, Family, SqlType

_STREETS = "['Mill Lane', 'high street', 'Rue Molière', 'Station Road', 'the Green', 'Kirkegata', 'Elm Row']"
_MOMENT = "make_timestamp(946684800000000 + {n} * 370003)"
# Most functions take the first kind of text. One that refuses it is offered each of the others.
_TEXTS = {
    "text": f"({{n}} % 9973) || ' ' || {_STREETS}[{{n}} % 7 + 1] || ', flat/' || ({{n}} % 1009)",
    "word": "chr((97 + {n} % 7)::INTEGER) || chr((97 + {n} % 23)::INTEGER)",
    "digits": "(10000000 + {n} % 90000000)::VARCHAR",
    "bits": "bin({n})",
    "bytes": "({n} % 1000) || ' KiB'",
}
_JSON = """('{{"id": ' || {n} || ', "a": ' || ({n} % 100) || ', "items": [{{"sku": "s' || ({n} % 997)
    || '"}}, {{"sku": "b"}}], "b": null}}')"""


class Values(NamedTuple):
    """A column. Arguments at different positions have different `seeds`, so that they seldom agree."""

    template: str
    seed: int = 0

    def sql(self, number: str) -> str:
        return self.template.replace("{n}", f"(({number} + {self.seed}) * 1103515245 % 2147483647)")

    def constant(self) -> str:
        return f"({self.sql('7::BIGINT')})"


def kinds_of(type: SqlType, position: int) -> list[Values]:
    """Return the columns to try for an argument. Later arguments tend to be counts or patterns, so small."""
    templates = _templates(type)
    if position and (type.family is Family.INTEGER or type is VARCHAR):
        templates[:2] = templates[1::-1]
    return [Values(f"({template})::{type}", 1_000_003 * position) for template in templates]


def _templates(type: SqlType) -> list[str]:
    match type.family:
        case Family.BOOLEAN:
            return ["{n} % 3 = 0"]
        case Family.INTEGER:
            assert type.bounds
            return [f"1 + {{n}} % {min(int(type.bounds[1] ** 0.5), 10**6)}", "1 + {n} % 12", "{n} % 2"]
        case Family.DECIMAL:
            return [f"(1 + {{n}} % {10 ** min(type.precision - 1, 6)}) / {10**type.scale}"]
        case Family.FLOAT:
            return ["(1 + {n} % 1000000) / 100", "(1 + {n} % 999) / 1001"]
        case Family.TEXT:
            return list(_TEXTS.values())
        case Family.BLOB:
            return [f"encode({_TEXTS['text']})"]
        case Family.JSON:
            return [_JSON.format(n="{n}")]
        case Family.DATE | Family.TIMESTAMP | Family.TIMESTAMPTZ:
            return [_MOMENT]
        case Family.TIME:
            return [f"{_MOMENT}::TIME"]
        case Family.INTERVAL:
            return ["to_days(({n} % 40)::INTEGER) + to_minutes(1 + {n} % 999)", "to_minutes(1 + {n} % 999)"]
        case Family.UUID:
            return ["'019482e4-1441-7aad-8127-' || (100000000000 + {n})"]
        case Family.ENUM:
            return [f"{list(type.members)}[{{n}} % {len(type.members)} + 1]"]
        case Family.LIST:
            items = _items(type.children[0], 6)
            return [f"{items}[:2 + {{n}} % 5]", _items(type.children[0], 3)]
        case Family.ARRAY:
            return [_items(type.children[0], type.size)]
        case Family.STRUCT:
            fields = [_templates(child) for child in type.children]
            return [f"row({', '.join(kinds[at % len(kinds)] for kinds in fields)})" for at in (0, 1)]
        case Family.MAP:
            keys = "['a', 'b', 'c']" if type.children[0] is VARCHAR else "[1, 2, 3]"
            return [f"map({keys}, {_items(type.children[1], 3)})"]
    return ["NULL"]


def _items(type: SqlType, count: int) -> str:
    template = _templates(type)[0]
    return f"[{', '.join(template.replace('{n}', f'({{n}} // {at + 1})') for at in range(count))}]"

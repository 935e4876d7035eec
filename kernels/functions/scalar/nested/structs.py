"""Making structs, and taking their fields."""

from collections.abc import Sequence

from pelton.kernels.declarations.scalar import macro
from pelton.kernels.functions.scalar.nested.common import ANY, STRUCT, UNTYPED_NULL, constant_text
from pelton.kernels.values.nested.building import field, fields, packed, retyped, unless_null
from pelton.planner.errors import BinderException, CatalogException, suggestion
from pelton.planner.logical.coercion import Typing, cast, combined
from pelton.planner.logical.expressions import Case, Compare, Comparison, Expr, IsNull, Labelled, Literal, Not
from pelton.planner.types import BIGINT, INTEGER, NULL, VARCHAR
from pelton.planner.types.nested_types import list_of, position_of, struct_of


@macro("row", (ANY,), (), examples={"(1, 'a')": (1, "a")}, variadic=True)
def row(*values: Expr) -> Expr:
    """A tuple: a struct whose fields have no names. Also written in round brackets."""
    return packed(values, struct_of(None, [value.type for value in values]))


@macro(
    "struct_pack", (ANY,), (), examples={"{'a': 1}": {"a": 1}, "struct_pack(a := 1)": {"a": 1}}, variadic=True
)
def struct_pack(*parts: Labelled) -> Expr:
    """A struct of named values, also written in braces. A column gives its own name."""
    type = struct_of([part.label for part in parts], [part.type for part in parts])
    return packed([part.value for part in parts], type)


@macro(
    "struct_extract array_extract",
    (STRUCT, VARCHAR),
    (STRUCT, BIGINT),
    examples={"{'a': 1}.a": 1, "(4, 5)[2]": 5},
    constants=(1,),
)
def struct_extract(struct: Expr, key: Literal) -> Expr:
    """A struct's field by its name, or a tuple's by its position. Also written `s.name` and `s[key]`."""
    if struct.type is NULL or key.value is None:
        return UNTYPED_NULL
    if key.type is BIGINT:
        if struct.type.labels is not None:
            raise BinderException(f"A field of {struct.type} is taken by its name, not its position")
        return struct_extract_at(struct, key)
    label = constant_text(key, "A field's name")
    position = position_of(label, struct.type)
    if position is None:
        hint = suggestion(label, struct.type.labels or ())
        raise CatalogException(f'Field "{label}" not found in {struct.type}.{hint}')
    return field(struct, position)


@macro("struct_extract_at", (STRUCT, BIGINT), examples={"struct_extract_at({'a': 4}, 1)": 4}, constants=(1,))
def struct_extract_at(struct: Expr, position: Literal) -> Expr:
    """A field by its position, from 1."""
    if not isinstance(position.value, int) or not 1 <= position.value <= len(struct.type.children):
        raise BinderException(f"{struct.type} has no field at position {position.value!r}")
    return field(struct, position.value - 1)


def _labelled(struct: Expr) -> list[Labelled]:
    return list(map(Labelled, _labels(struct), fields(struct)))


def _labels(struct: Expr) -> Sequence[str]:
    if struct.type.labels is None:
        raise BinderException(f"A struct with named fields is needed, not {struct.type}")
    return struct.type.labels


@macro(
    "struct_insert",
    (STRUCT, ANY),
    examples={"struct_insert({'a': 1}, b := 2)": {"a": 1, "b": 2}},
    variadic=True,
)
def struct_insert(struct: Expr, *parts: Labelled) -> Expr:
    """The struct with more fields."""
    return struct_pack(*_labelled(struct), *parts)


@macro(
    "struct_update", (STRUCT, ANY), examples={"struct_update({'a': 1}, a := 'x')": {"a": "x"}}, variadic=True
)
def struct_update(struct: Expr, *parts: Labelled) -> Expr:
    """The struct with fields replaced or added."""
    struct_pack(*parts)  # Refuses a name that is given twice.
    return struct_pack(*{part.label.lower(): part for part in (*_labelled(struct), *parts)}.values())


@macro(
    "struct_concat",
    (STRUCT,),
    examples={"struct_concat({'a': 1}, {'b': 2})": {"a": 1, "b": 2}},
    variadic=True,
)
def struct_concat(*structs: Expr) -> Expr:
    """The fields of several structs, or of several tuples."""
    filled = [struct for struct in structs if struct.type.children or struct.type is NULL]
    if filled and all(struct.type.children and struct.type.labels is None for struct in filled):
        return row(*[value for struct in filled for value in fields(struct)])
    return struct_pack(*[part for struct in filled for part in _labelled(struct)])


@macro("struct_keys", (STRUCT,), examples={"struct_keys({'a': 1})": ["a"]})
def struct_keys(struct: Expr) -> Expr:
    """The names of the fields."""
    labels = () if struct.type is NULL else _labels(struct)
    return unless_null(struct, packed([Literal(label, VARCHAR) for label in labels], list_of(VARCHAR)))


@macro("struct_values", (STRUCT,), examples={"struct_values({'a': 1})": (1,)})
def struct_values(struct: Expr) -> Expr:
    """The fields as a tuple."""
    return struct if struct.type is NULL else retyped(struct, struct_of(None, struct.type.children))


@macro("struct_contains struct_has contains", (STRUCT, ANY), examples={"struct_contains((4, 5), 5)": True})
def struct_contains(struct: Expr, value: Expr) -> Expr:
    """Whether a tuple holds a value."""
    found = Not(IsNull(struct_position(struct, value)))
    return unless_null(struct, unless_null(value, found))


@macro("struct_position struct_indexof", (STRUCT, ANY), examples={"struct_position((4, 5), 5)": 2})
def struct_position(struct: Expr, value: Expr) -> Expr:
    """The first position of a value in a tuple, or NULL. Fields of unrelated types never match."""
    if struct.type is NULL:
        return struct
    if struct.type.labels:
        raise BinderException(f"Only a tuple can be searched, not {struct.type}")
    absent = Literal(None, INTEGER)
    matches = [
        (
            Compare(Comparison.NOT_DISTINCT, cast(part, common), cast(value, common)),
            Literal(position, INTEGER),
        )
        for position, part in enumerate(fields(struct), 1)
        if (common := combined(Typing(part.type), Typing(value.type)))
    ]
    return unless_null(struct, Case(tuple(matches), absent)) if matches else absent

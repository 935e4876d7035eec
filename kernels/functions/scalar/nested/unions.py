"""Making unions, taking them apart, and casting them."""

from pelton.kernels.declarations.scalar import call, macro
from pelton.kernels.functions.scalar.casts.numbers import unchanged
from pelton.kernels.functions.scalar.nested.common import ANY, UNTYPED_NULL, constant_text
from pelton.kernels.values.nested import guards
from pelton.kernels.values.nested.building import field, fields, packed_like
from pelton.kernels.values.nested.unions import by_member, has_tag, tagged
from pelton.planner.errors import (
    BinderException,
    CatalogException,
    ConversionException,
    suggestion,
)
from pelton.planner.logical.coercion import nearest_members
from pelton.planner.logical.expressions import (
    FALSE,
    And,
    Cast,
    Coalesce,
    Expr,
    IsNull,
    Labelled,
    Literal,
    Or,
)
from pelton.planner.types import NULL, UTINYINT, VARCHAR, SqlType
from pelton.planner.types.enums import enum_of
from pelton.planner.types.nested_types import members_of, position_of, union_of

_SAMPLE = "2::UNION(n INTEGER, s VARCHAR)"


@macro("union_value", (ANY,), examples={"union_value(n := 2)": 2})
def union_value(member: Labelled) -> Expr:
    """A union of one member, which a cast can put into any union that has a member of that name."""
    return tagged(member.value, 0, union_of([member.label], [member.type]))


@macro("union_tag", (ANY,), examples={f"union_tag({_SAMPLE})": "n"})
def union_tag(union: Expr) -> Expr:
    """The name of the member that a union holds, as an ENUM."""
    if union.type is NULL:
        return UNTYPED_NULL
    return call(unchanged, [field(_checked(union), 0)], enum_of(union.type.members))


@macro("union_extract", (ANY, VARCHAR), examples={f"union_extract({_SAMPLE}, 's')": None}, constants=(1,))
def union_extract(union: Expr, name: Literal) -> Expr:
    """A union's member by its name, or NULL if it holds another. Also written `u.name`."""
    if union.type is NULL:
        return UNTYPED_NULL
    label = constant_text(name, "A member's name")
    tag = position_of(label, members_of(_checked(union).type))
    if tag is None:
        raise CatalogException(
            f'Member "{label}" not found in {union.type}.{suggestion(label, union.type.members)}'
        )
    return field(union, 1 + tag)


def _checked(union: Expr) -> Expr:
    if not union.type.is_union:
        raise BinderException(f"A UNION is needed, not {union.type}")
    return union


def union_cast(value: Expr, target: SqlType, *, lenient: bool) -> Expr | None:
    """A cast to or from a union, or None between unrelated types."""
    source = value.type
    if target is VARCHAR:
        return by_member(value, lambda _, member: Coalesce((Cast(member, VARCHAR), Literal("NULL", VARCHAR))))
    if not target.is_union:
        return None
    if source.is_union:
        return _regrouped(value, target, lenient)
    if _is_stored_form(source, target):
        return _of_stored_form(value, target, lenient)
    tags = nearest_members(source, target)
    if len(tags) != 1:
        fault = "several of its members. Choose one with union_value" if tags else "none of its members"
        raise ConversionException(f"Cannot cast {source} to {target}, since it suits {fault}")
    return tagged(Cast(value, target.children[1 + tags[0]], lenient), tags[0], target)


def _regrouped(union: Expr, target: SqlType, lenient: bool) -> Expr:
    members = members_of(target)

    def moved(own_tag: int, member: Expr) -> Expr:
        name = union.type.members[own_tag]
        tag = position_of(name, members)
        if tag is None:
            raise ConversionException(
                f'Cannot cast {union.type} to {target}, which lacks the member "{name}"'
            )
        return tagged(Cast(member, members.children[tag], lenient), tag, target)

    return by_member(union, moved)


def _is_stored_form(struct: SqlType, union: SqlType) -> bool:
    """Whether a struct is of a tag and then the members, as a union is when it is read back from Parquet."""
    labels = [label.lower() for label in struct.labels or ()]
    return labels[1:] == [name.lower() for name in union.members] and struct.children[0] is UTINYINT


def _of_stored_form(struct: Expr, target: SqlType, lenient: bool) -> Expr:
    parts = [Cast(part, type, lenient) for part, type in zip(fields(struct), target.children, strict=True)]
    union, tags = packed_like(struct, parts, target), range(len(target.members))
    is_known = Coalesce((Or((FALSE, *(has_tag(struct, tag) for tag in tags))), FALSE))
    is_alone = [Or((has_tag(struct, tag), IsNull(field(struct, 1 + tag)))) for tag in tags]
    return guards.one_member(union, And((is_known, *is_alone)), lenient=lenient)

"""What an aggregate declares about itself, so that nothing else has to know it by name."""

from typing import NamedTuple


class AggregateProperties(NamedTuple):
    """Each default but `depends_on_order` is the safe choice: leaving one out only forgoes a rewrite."""

    # The order of the rows can change more than a float's rounding, as it does for `first`.
    depends_on_order: bool = False
    # It depends on order, but any order gives a right answer, so splits need not be merged in source order.
    accepts_any_order: bool = False
    # A sort below it can be dropped.
    ignores_order: bool = False
    # DISTINCT makes no difference to it.
    ignores_duplicates: bool = False
    # Its `update` may be passed one more argument: how many equal rows this one stands for.
    takes_count: bool = False
    # It is not NULL once it has seen one row with no NULL argument.
    has_value_after_one_row: bool = False
    # Unless its type holds floats or intervals, every order of merging gives the same bytes.
    is_exact: bool = False
    # It selects among its values, so an ORDER BY within the call can't change how a float is rounded.
    only_selects: bool = False
    # It reads nothing of its argument but whether that is NULL, and counts the rows where it isn't.
    counts_values: bool = False
    # The aggregate of some groups' results that gives the result for all their rows, as a ROLLUP needs.
    rollup: str = ""
    # If it keeps one row: the aggregate of (value, sort key) that replaces it when the call has an ORDER BY.
    ordered_form: str = ""
    # For an `ordered_form`: the row that it keeps has the greatest second argument, not the least.
    prefers_greatest: bool = False

"""The states of users' aggregates and window functions, to and from their fields."""

from pelton.kernels.udf.translator import drivers
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics.rules import ANY, Outcome, rule
from pelton.kernels.udf.translator.values import Abstract, Instance, Known, gathered, items_of


@rule(drivers.state_of, drivers.StateClass, tuple, pure=False)
def _state(builder: Builder, states: Known, values: Abstract) -> Outcome:
    return Instance(states.value.kind, dict(zip(states.value.names, items_of(values) or [], strict=False)))


@rule(drivers.fields_of, drivers.StateClass, ANY, pure=False)
def _fields(builder: Builder, states: Known, state: Instance) -> Outcome:
    return gathered(tuple, [state.fields[name] for name in states.value.names])

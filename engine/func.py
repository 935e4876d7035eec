"""The kinds of function that `create_function` makes, and how they treat NULL."""

from pelton.api.enums import FunctionNullHandling, PythonUDFType

__all__ = ["ARROW", "DEFAULT", "NATIVE", "SPECIAL", "FunctionNullHandling", "PythonUDFType"]

NATIVE, ARROW = PythonUDFType
DEFAULT, SPECIAL = FunctionNullHandling

"""The operators, each in one module or package. A package's `operator.py` is what the executor sees."""

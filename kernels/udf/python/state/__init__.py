"""Decides whether a user's function is free of state, so that a copy of it can't be told from the original.

The function's bytecode is run on abstract values (`values.py`), each of which says which objects a variable
may hold: ones that outlive the call, or ones that the call made. Changing the first kind is state. So is all
that can't be followed, such as a call into a package that `library.py` doesn't list. None of the user's code
runs. The answer errs only towards state, which costs time and never changes a result.
"""

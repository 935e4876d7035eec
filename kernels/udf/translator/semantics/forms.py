"""The ways in which a routine holds each kind of container, for the patterns of rules."""

from collections import Counter, defaultdict, deque

import numpy as np

from pelton.kernels.udf.translator.values import Entries, Form, made, viewed

LIST, TUPLE, DEQUE = MADE_SEQUENCES = made(list), made(tuple), made(deque)
DICT, COUNTER, DEFAULTDICT = MADE_DICTS = made(dict), made(Counter), made(defaultdict)
ARRAY = made(np.ndarray)
MADE_SETS = made(set), made(frozenset)

# A fixed-size array is a tuple in Python, as is a struct with no names. A struct with names is a dict.
LIST_VIEW, ARRAY_VIEW = SEQUENCE_VIEWS = viewed(list), Form(tuple)
ROW_VIEW, STRUCT_VIEW, MAP_VIEW = viewed(tuple), Form(dict), viewed(dict)

LISTS = (list, LIST, LIST_VIEW)
TUPLES = (tuple, TUPLE, ARRAY_VIEW)
SEQUENCES = (*LISTS, *TUPLES, DEQUE)
DICTS = (dict, *MADE_DICTS)
SETS = (set, frozenset, *MADE_SETS)
CONTAINERS = (*SEQUENCES, *DICTS, *SETS, Entries, ROW_VIEW, STRUCT_VIEW)

"""The kinds of value in Thrift's compact protocol, which encodes footers and page headers."""

STOP, TRUE, FALSE, BYTE, INT16, INT32, INT64, DOUBLE, BINARY, LIST, SET, MAP, STRUCT = range(13)

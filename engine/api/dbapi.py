"""The groups of types and the constructors that PEP 249 asks a module for."""

import datetime as dt

from pelton.api.types import DBAPITypeObject
from pelton.planner.types import Family

STRING = DBAPITypeObject(Family.TEXT, Family.JSON, Family.ENUM, Family.BIT)
BINARY = DBAPITypeObject(Family.BLOB)
NUMBER = DBAPITypeObject(Family.INTEGER, Family.UHUGEINT, Family.DECIMAL, Family.FLOAT)
DATETIME = DBAPITypeObject(Family.DATE, Family.TIME, Family.TIMETZ, Family.TIMESTAMP, Family.TIMESTAMPTZ)
ROWID = None

Date, Time, Timestamp, Binary = dt.date, dt.time, dt.datetime, bytes
DateFromTicks, TimestampFromTicks = dt.date.fromtimestamp, dt.datetime.fromtimestamp


def TimeFromTicks(ticks: float) -> dt.time:
    return dt.datetime.fromtimestamp(ticks).time()

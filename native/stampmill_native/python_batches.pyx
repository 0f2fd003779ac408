"""A small list of dicts, or dict of lists, as columns that a machine reads with no Arrow array between.

It takes only columns whose values have one plain class. stampmill.records has the rules for all others.
"""

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize
from cpython.datetime cimport datetime, import_datetime
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uintptr_t
from libc.string cimport memcpy, memset

from .columns cimport FLOAT64, INT64, STRINGS, Layout
from .registers cimport PADDING, double_bits

from datetime import timezone
from zoneinfo import ZoneInfo

from .python_rows import Datetimes, gather

import_datetime()


cdef enum:
    MOST_TEXT_BYTES = 16777216

cdef dict TYPES = {str: "string", int: "int64", float: "double", bool: "bool", type(None): "string"}
cdef set PLAIN_CLASSES = {*TYPES, datetime}, PLAIN_ZONES = {timezone, ZoneInfo, type(None)}


@cython.final
cdef class Bytes:
    cdef readonly uintptr_t address
    cdef object owner

    def __cinit__(self, Py_ssize_t size):
        self.owner = PyByteArray_FromStringAndSize(NULL, size)
        self.address = <uintptr_t>PyByteArray_AS_STRING(self.owner)


cdef Column new_column(Layout layout, list values, Bytes numbers, bint has_nulls):
    cdef Column column = Column.__new__(Column)
    cdef Py_ssize_t row, rows = len(values)
    cdef Bytes bits = Bytes(rows // 8 + 1) if has_nulls else None
    column.layout, column.length, column.values, column.owners = layout, rows, <void*>numbers.address, [numbers, bits]
    if has_nulls:
        column.validity = <uint8_t*>memset(<void*>bits.address, 0, rows // 8 + 1)
        for row in range(rows):
            (<uint8_t*>bits.address)[row >> 3] |= (values[row] is not None) << (row & 7)
    return column


cdef Column of_numbers(list values, type cls, bint has_nulls):
    """None if an integer is too long, or a float is NaN."""
    cdef Bytes memory = Bytes(8 * len(values))
    cdef int64_t* numbers = <int64_t*>memory.address
    cdef int is_odd = 0
    cdef Py_ssize_t row
    for row, value in enumerate(values):
        if value is None:
            numbers[row] = 0
        elif cls is float:
            numbers[row], is_odd = double_bits(value), <double>value != <double>value
        else:
            numbers[row] = PyLong_AsLongLongAndOverflow(value, &is_odd)
        if is_odd:
            return None
    return new_column(FLOAT64 if cls is float else INT64, values, memory, has_nulls)


cdef Column of_texts(list values, bint has_nulls):
    """None if they are too long, or are no valid Unicode."""
    cdef Bytes memory = Bytes(4 * (len(values) + 1))
    cdef int32_t* ends = <int32_t*>memory.address
    cdef Py_ssize_t row, length, size = 0
    ends[0] = 0
    try:
        for row, value in enumerate(values):
            if value is not None:
                PyUnicode_AsUTF8AndSize(value, &length)
                size += length
            if size > MOST_TEXT_BYTES:
                return None
            ends[row + 1] = <int32_t>size
    except UnicodeError:
        return None
    cdef Bytes text = Bytes(size + PADDING)
    cdef Column column = new_column(STRINGS, values, memory, has_nulls)
    for row, value in enumerate(values):
        if value is not None:
            memcpy(<uint8_t*>text.address + ends[row], PyUnicode_AsUTF8AndSize(value, NULL), ends[row + 1] - ends[row])
    column.text = <uint8_t*>text.address
    column.text_end = <uint8_t*>memset(<uint8_t*>text.address + size, c"a", PADDING) + PADDING
    column.owners.append(text)
    return column


cdef dict lists_of_dicts(list records, is_wanted):
    """The first record is looked at alone, since a batch that is of no use here mostly shows it there."""
    if type(records[0]) is not dict:
        return None
    for name, value in (<dict>records[0]).items():
        if type(value) not in PLAIN_CLASSES and is_wanted(name):
            return None
    _, lists, strays = gather(records, is_wanted, None)
    return None if strays else lists


@cython.final
cdef class PythonBatch:
    """The general way gives batches of one `shape` one schema. `types` has the start of each expected type's name."""

    @staticmethod
    cdef PythonBatch of(object records, object is_wanted):
        """Gives None if the records are not of that plain kind. There is at least one row, or one list."""
        cdef PythonBatch batch = PythonBatch.__new__(PythonBatch)
        cdef dict lists
        batch.columns, batch.types, batch.shape = [], [], (type(records),)
        if type(records) is list:
            batch.rows, lists = len(records), lists_of_dicts(records, is_wanted)
        else:
            batch.rows, lists = len(next(iter(records.values()))), {}
            for name, values in (<dict>records).items():
                if type(values) is not list or len(values) != batch.rows:
                    return None
                lists[name] = list(values) if is_wanted(name) else None  # another thread may change the caller's
        for name, values in (lists or {}).items():
            if type(name) is not str or not batch.add(name, values):
                return None
        return batch if lists else None

    cdef bint add(self, object name, object values) except -1:
        cdef Column column = None
        cdef bint has_nulls = False
        cdef type cls = type(None)
        zones = type_name = None
        for value in <list>values if values is not None else ():
            if value is None:
                has_nulls = True
            elif cls is type(None):
                cls = type(value)
            elif type(value) is not cls:
                return False
        if cls not in PLAIN_CLASSES or (values is not None and len(values) != self.rows):
            return False
        if cls is datetime:
            read = Datetimes(values, Bytes)
            if not PLAIN_ZONES.issuperset([type(sample.tzinfo) for sample in read.samples]):
                return False
            zones = frozenset([(sample.tzinfo, sample.utcoffset()) for sample in read.samples])
            column, type_name = new_column(INT64, values, read.counts, has_nulls), "timestamp[us"
        elif values is not None:
            type_name = TYPES[cls]
            column = of_texts(values, has_nulls) if type_name == "string" else of_numbers(values, cls, has_nulls)
            if column is None:
                return False
        self.columns.append(column)
        self.types.append(type_name)
        self.shape += (name, cls, zones)
        return True

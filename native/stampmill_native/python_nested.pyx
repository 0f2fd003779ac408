"""Reads Python's own dicts and lists inside records. Any other class is left to a function of Python's."""

from cpython.datetime cimport date, datetime, import_datetime
from cpython.dict cimport PyDict_GetItemWithError
from cpython.object cimport PyObject
from libc.math cimport isfinite

from json.encoder import encode_basestring

import_datetime()


cdef enum:
    DEEPEST = 32


def step(list values, key, take):
    """Does what `_step_in_python` does in stampmill.records.fields. `take` gives one value's child, fit and find."""
    cdef list children = []
    cdef bytearray fits = bytearray(b"\1") * len(values)
    cdef bint is_name = type(key) is str, is_index = type(key) is int, is_found = False
    cdef Py_ssize_t row, index = key if is_index else 0
    cdef PyObject* member
    for row, value in enumerate(values):
        if is_name and type(value) is dict:
            member = PyDict_GetItemWithError(value, key)
            children.append(<object>member if member else None)
            is_found |= member != NULL
        elif is_index and type(value) is list and -len(<list>value) <= index < len(<list>value):
            children.append((<list>value)[index])
            is_found = True
        elif key is None and (type(value) is list or type(value) is dict):
            children.append(len(value))
            is_found = True
        elif value is None and not is_index:
            children.append(None)
        else:
            child, fit, is_there = take(value, key)
            children.append(child)
            fits[row] = fit
            is_found |= <bint>is_there
    return children, is_found, fits


cpdef copied(value, snapshot, int depth=0):
    """A copy of the dicts and lists in a value. `snapshot` copies whatever else may change."""
    cls = type(value)
    if cls is str or cls is int or value is None or cls is bool or cls is float or cls is datetime or cls is date:
        return value
    if cls is dict and depth < DEEPEST:
        return {key: copied(item, snapshot, depth + 1) for key, item in (<dict>value).items()}
    if cls is list and depth < DEEPEST:
        return [copied(item, snapshot, depth + 1) for item in <list>value]
    return snapshot(value)


cdef bint write(list parts, value, int depth) except -1:
    cls = type(value)
    if cls is str:
        parts.append(encode_basestring(value))
    elif value is None or cls is bool:
        parts.append("null" if value is None else "true" if value else "false")
    elif (cls is int and value.bit_length() <= 64) or (cls is float and isfinite(value)):
        parts.append(repr(value))
    elif cls is list and depth < DEEPEST:
        mark = "["
        for item in <list>value:
            parts.append(mark)
            mark = ","
            if not write(parts, item, depth + 1):
                return False
        parts.append("]" if value else "[]")
    elif cls is dict and depth < DEEPEST:
        mark = "{"
        for key, item in (<dict>value).items():
            if type(key) is not str:
                return False
            parts.extend((mark, encode_basestring(key), ":"))
            mark = ","
            if not write(parts, item, depth + 1):
                return False
        parts.append("}" if value else "{}")
    else:
        return False
    return True


def json_texts(list values):
    """Each value as compact JSON, and None as None. It gives None unless all are of JSON's own types."""
    cdef list texts = [], parts
    for value in values:
        parts = []
        if not write(parts, value, 0):
            return None
        texts.append(None if value is None else "".join(parts))
    return texts

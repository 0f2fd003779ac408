"""One value between Python and a register. Its payload is an int, a float, a str, or an OBJECT that its owner keeps."""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdint cimport intptr_t
from libc.string cimport memcpy

from .registers cimport ANY, DOUBLE, FINE, OBJECT, TEXT, arena_take, as_double, blank, double_bits, text_of


cdef Cell cell_of(int tag, object payload, Arena* arena) except *:
    cdef Cell cell = Cell(0, 0, tag, FINE)
    cdef const char* text
    cdef Py_ssize_t length
    if tag == TEXT:
        text = PyUnicode_AsUTF8AndSize(payload, &length)
        if length != <int32_t>length:
            raise OverflowError("the text is too long")
        cell.value, cell.length = <intptr_t>memcpy(arena_take(arena, length), text, length), length
    elif tag == DOUBLE:
        cell.value = double_bits(payload)
    elif tag == OBJECT:
        cell.value = <intptr_t><void*>payload
    else:
        cell.value = payload
    return cell


cdef object payload_of(const Register* register, int row):
    cdef int tag = register.tags[row] if register.type == ANY else <int>register.type
    if tag == TEXT:
        return PyUnicode_DecodeUTF8(<const char*>text_of(register, row), register.lengths[row], NULL)
    if tag == DOUBLE:
        return as_double(register.values[row])
    if tag == OBJECT:
        return <object><void*><intptr_t>register.values[row]
    return register.values[row]


cdef void store(Block* block, Register* out, int row, const Cell* cell) noexcept nogil:
    if cell.status:
        blank(block, out, row, cell.status)
    else:
        out.values[row], out.lengths[row], out.tags[row] = cell.value, cell.length, cell.tag

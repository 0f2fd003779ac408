"""Writes an Arrow column of lists, maps or structs as JSON, if all that it holds is text, integers and booleans."""

from cpython.mem cimport PyMem_Free, PyMem_Realloc
from cpython.pycapsule cimport PyCapsule_GetPointer
cimport cython
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from .arrow_structs cimport ArrowArray, ArrowSchema, View

import json


cdef enum Shape:
    BITS, INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, STRINGS, LARGE_STRINGS, VIEWS, LIST, LARGE_LIST, MAP, STRUCT

cdef enum:
    MOST_KEYS = 64  # the search for a repeated key is quadratic, so a larger map gets a set

cdef dict SHAPES = {
    b"b": BITS, b"c": INT8, b"C": UINT8, b"s": INT16, b"S": UINT16, b"i": INT32, b"I": UINT32, b"l": INT64,
    b"u": STRINGS, b"U": LARGE_STRINGS, b"vu": VIEWS, b"+l": LIST, b"+L": LARGE_LIST, b"+m": MAP, b"+s": STRUCT,
}
cdef list ESCAPES = [json.dumps(chr(code))[1:-1].encode() for code in range(128)]


class NotPlain(Exception):
    """The column needs Python's writer."""


@cython.final
cdef class Output:
    cdef uint8_t* data
    cdef int64_t size, capacity

    def __dealloc__(self):
        PyMem_Free(self.data)

    cdef inline uint8_t* room(self, int64_t size) except NULL:
        cdef void* larger
        if self.size + size >= self.capacity:
            larger = PyMem_Realloc(self.data, 2 * (self.size + size) + 4096)
            if not larger:
                raise MemoryError()
            self.data, self.capacity = <uint8_t*>larger, 2 * (self.size + size) + 4096
        return self.data + self.size

    cdef inline int add(self, const void* text, int64_t size) except -1:
        memcpy(self.room(size), text, size)
        self.size += size
        return 0

    cdef inline int add_byte(self, uint8_t byte) except -1:
        self.room(1)[0] = byte
        self.size += 1
        return 0

    cdef int add_integer(self, int64_t value) except -1:
        cdef uint8_t digits[20]
        cdef uint64_t size = 0 - <uint64_t>value if value < 0 else <uint64_t>value
        cdef int first = 20
        while size or first == 20:
            first -= 1
            digits[first], size = c"0" + size % 10, size // 10
        if value < 0:
            self.add_byte(c"-")
        return self.add(&digits[first], 20 - first)

    cdef inline int add_string(self, const uint8_t* text, int64_t length) except -1:
        cdef uint8_t* to = self.room(length + 2)
        cdef bint has_escape = False
        cdef bytes escape
        cdef int64_t i
        to[0] = to[length + 1] = c'"'
        for i in range(length):
            to[i + 1] = text[i]
            has_escape |= needs_escape(text[i])
        if not has_escape:
            self.size += length + 2
            return 0
        self.size += 1
        for i in range(length):
            if needs_escape(text[i]):
                escape = ESCAPES[text[i]]
                self.add(<const char*>escape, len(escape))
            else:
                self.add_byte(text[i])
        return self.add_byte(c'"')


cdef inline bint needs_escape(uint8_t byte) noexcept:
    return (byte < 32) | (byte == c'"') | (byte == c"\\")


@cython.final
cdef class Writer:
    cdef const ArrowArray* array
    cdef Shape shape
    cdef list children, names

    @staticmethod
    cdef Writer of(const ArrowSchema* schema, const ArrowArray* array):
        cdef Writer writer = Writer.__new__(Writer)
        if schema.dictionary or <bytes>schema.format not in SHAPES or is_extension(schema):
            raise NotPlain()
        writer.array, writer.shape = array, SHAPES[<bytes>schema.format]
        writer.children = [Writer.of(schema.children[i], array.children[i]) for i in range(schema.n_children)]
        names = [schema.children[i].name.decode() for i in range(schema.n_children)]
        writer.names = [json.dumps(name, ensure_ascii=False).encode() + b":" for name in names]
        if len(set(names)) < len(names):
            raise NotPlain()
        return writer

    cdef inline bint is_null(self, int64_t index) noexcept:
        cdef const uint8_t* validity = <const uint8_t*>self.array.buffers[0]
        index += self.array.offset
        return self.array.null_count and validity and not validity[index >> 3] >> (index & 7) & 1

    cdef int write(self, Output to, int64_t row) except -1:
        cdef int64_t index = self.array.offset + row, start, end
        cdef const void* values
        cdef const View* view
        if self.is_null(row):
            return to.add(<const char*>b"null", 4)
        if self.shape == STRUCT:
            return self.write_struct(to, index)
        values = self.array.buffers[1]
        if self.shape == BITS:
            is_true = (<const uint8_t*>values)[index >> 3] >> (index & 7) & 1
            return to.add(<const char*>b"true", 4) if is_true else to.add(<const char*>b"false", 5)
        if self.shape <= INT64:
            return to.add_integer(integer_at(self.shape, values, index))
        if self.shape == VIEWS:
            view = <const View*>values + index
            if view.length <= 12:
                return to.add_string(<const uint8_t*>&view.prefix, view.length)
            return to.add_string(<const uint8_t*>self.array.buffers[2 + view.buffer] + view.offset, view.length)
        if self.shape == LARGE_STRINGS or self.shape == LARGE_LIST:
            start, end = (<const int64_t*>values)[index], (<const int64_t*>values)[index + 1]
        else:
            start, end = (<const int32_t*>values)[index], (<const int32_t*>values)[index + 1]
        if self.shape <= LARGE_STRINGS:
            return to.add_string(<const uint8_t*>self.array.buffers[2] + start, end - start)
        return (<Writer>self.children[0]).write_entries(to, start, end) if self.shape == MAP else (
            (<Writer>self.children[0]).write_items(to, start, end)
        )

    cdef int write_struct(self, Output to, int64_t index) except -1:
        cdef Py_ssize_t place
        to.add_byte(c"{")
        for place in range(len(self.children)):
            if place:
                to.add_byte(c",")
            to.add(<const char*><bytes>self.names[place], len(<bytes>self.names[place]))
            (<Writer>self.children[place]).write(to, index)
        return to.add_byte(c"}")

    cdef int write_items(self, Output to, int64_t start, int64_t end) except -1:
        cdef int64_t index
        to.add_byte(c"[")
        for index in range(start, end):
            if index > start:
                to.add_byte(c",")
            self.write(to, index)
        return to.add_byte(c"]")

    cdef int write_entries(self, Output to, int64_t start, int64_t end) except -1:
        cdef Writer keys = self.children[0], items = self.children[1]
        cdef set seen = set() if end - start > MOST_KEYS else None
        cdef int64_t places[MOST_KEYS]
        cdef int64_t count, earlier, place, size
        if not STRINGS <= keys.shape <= VIEWS:
            raise NotPlain()
        to.add_byte(c"{")
        for count in range(end - start):
            if count:
                to.add_byte(c",")
            place = to.size
            keys.write(to, self.array.offset + start + count)
            size = to.size - place
            if seen is None:
                places[count] = place
                for earlier in range(count):
                    if memcmp(to.data + places[earlier], to.data + place, size) == 0:
                        raise NotPlain()
            else:
                seen.add(to.data[place:to.size])
                if len(seen) <= count:
                    raise NotPlain()
            to.add_byte(c":")
            items.write(to, self.array.offset + start + count)
        return to.add_byte(c"}")


cdef bint is_extension(const ArrowSchema* schema) except -1:
    """The metadata is a count of pairs, and then each key and each value after its length."""
    cdef const char* at = schema.metadata
    cdef int32_t count = 0, size
    if at:
        memcpy(&count, at, 4)
        at += 4
    for _ in range(2 * count):
        memcpy(&size, at, 4)
        if at[4:4 + size] == b"ARROW:extension:name":
            return True
        at += 4 + size
    return False


cdef inline int64_t integer_at(Shape shape, const void* values, int64_t index) noexcept:
    if shape == INT64:
        return (<const int64_t*>values)[index]
    if shape == INT32:
        return (<const int32_t*>values)[index]
    if shape == UINT32:
        return (<const uint32_t*>values)[index]
    if shape == INT16:
        return (<const int16_t*>values)[index]
    if shape == UINT16:
        return (<const uint16_t*>values)[index]
    if shape == INT8:
        return (<const int8_t*>values)[index]
    return (<const uint8_t*>values)[index]


def json_buffers(array):
    """The validity, offsets and text of a large_string array, or None if the column holds anything else."""
    schema, data = array.__arrow_c_array__()
    cdef int64_t row, rows = len(array)
    cdef bytearray validity = bytearray(rows // 8 + 1), offsets = bytearray(8 * rows + 8)
    cdef Output to = Output()
    cdef Writer writer
    try:
        writer = Writer.of(
            <const ArrowSchema*>PyCapsule_GetPointer(schema, "arrow_schema"),
            <const ArrowArray*>PyCapsule_GetPointer(data, "arrow_array"),
        )
        for row in range(rows):
            if not writer.is_null(row):
                (<uint8_t*>validity)[row >> 3] |= 1 << (row & 7)
                writer.write(to, row)
            (<int64_t*><char*>offsets)[row + 1] = to.size
    except NotPlain:
        return None
    return validity, offsets, to.data[:to.size] if to.size else b""

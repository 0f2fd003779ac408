"""Expands one small Arrow batch with no work but the run itself, once an earlier batch has shown the way.

A loader calls with a thousand rows, and DuckDB with 2,048. Those cost less than the general way's preparation, and
not much more than pyarrow's own objects do. So columns come in, and texts go out, by Arrow's C data interface.
"""

cimport cython
from libc.stdint cimport int64_t, uintptr_t
from libc.stdlib cimport free, malloc

from .arrow_structs cimport ArrowArray
from .columns cimport BatchReader

from datetime import date

import pyarrow


cdef enum:
    MOST_ROWS = 16384  # beside more, the general way costs little

cdef object Table = pyarrow.Table, RecordBatch = pyarrow.RecordBatch, STRING = pyarrow.string()
cdef object import_array = pyarrow.Array._import_from_c, chunked_array = pyarrow.chunked_array


@cython.final
cdef class Memory:
    """A buffer for Machine.run, which is freed unless an array has taken it."""

    cdef readonly uintptr_t address

    def __cinit__(self, size_t size):
        self.address = <uintptr_t>malloc(size + 1)
        if not self.address:
            raise MemoryError()

    def __dealloc__(self):
        free(<void*>self.address)


cdef void release(ArrowArray* array) noexcept nogil:
    cdef int i
    for i in range(3):
        free(<void*>array.buffers[i])
    free(array.buffers)
    array.release = NULL


cdef object array_of(int64_t rows, tuple output):
    """`output` is one of those that Machine.run gives."""
    cdef ArrowArray array = ArrowArray(rows, output[0], 0, 3, 0, NULL, NULL, NULL, release, NULL)
    cdef Memory memory
    cdef int i
    array.buffers = <const void**>malloc(3 * sizeof(void*))
    if not array.buffers:
        raise MemoryError()
    for i in range(3):
        memory, array.buffers[i] = output[2 + i], NULL
        if memory is not None:
            array.buffers[i], memory.address = <void*>memory.address, 0
    return import_array(<uintptr_t>&array, STRING)


@cython.final
cdef class Route:
    """A machine with one output, and for each input its column's position and a function that converts it, or None."""

    cdef object run, chunk_bytes
    cdef list inputs
    cdef BatchReader reader

    def __init__(self, schema, chunk_bytes, machine, list inputs):
        self.run, self.inputs, self.chunk_bytes = machine.run, inputs, chunk_bytes
        # The reader exports every column, which is quicker than taking those in use unless the others are many.
        if len(schema) <= 4 * len(inputs) + 4 and not any([convert for _, convert in inputs]):
            self.reader = BatchReader.of(schema, [position for position, _ in inputs])

    cdef texts(self, batch, int64_t rows):
        cdef int64_t start = 0, reached
        cdef list chunks = [], columns
        if self.reader is None:
            columns = [convert(batch.column(at)) if convert else batch.column(at) for at, convert in self.inputs]
        else:
            columns = self.reader.columns(batch)
        while start < rows:
            reached, outputs = self.run(columns, start, rows, Memory, self.chunk_bytes)
            if outputs is None:
                return None
            chunks.append(array_of(reached - start, outputs[0]))
            start = reached
        return chunked_array(chunks, STRING)


@cython.final
cdef class SmallBatches:
    """`find_route(header, *options)` gives a Route's machine and inputs, or None.

    It is asked again when the schema or an option changes.
    """

    cdef object find_route, chunk_bytes
    cdef tuple latest  # the options, the schema and their route, which threads replace in one step

    def __init__(self, find_route, chunk_bytes):
        self.find_route, self.chunk_bytes, self.latest = find_route, chunk_bytes, (None, None, None)

    def expand(self, records, at, at_format, at_unit, tz_column, threads):
        """The chunked array of texts, or None if the call must take the general way, as it must if a row fails."""
        if type(records) is Table and len(records) <= MOST_ROWS:
            batches = records.to_batches()
            records = batches[0] if len(batches) == 1 else None
        if type(records) is not RecordBatch or not (at is None or type(at) is str):
            return None
        cdef int64_t rows = len(records)
        if not 0 < rows <= MOST_ROWS:
            return None
        # An at_format reads a short year by the present one.
        options = at, at_format, at_unit, tz_column, threads, at_format and date.today().year
        known_options, schema, route = self.latest
        if options != known_options or not records.schema.equals(schema):
            found = self.find_route(records.slice(0, 0), *options[:5])
            route = found and Route(records.schema, self.chunk_bytes, *found)
            self.latest = options, records.schema, route
        return None if route is None else (<Route>route).texts(records, rows)

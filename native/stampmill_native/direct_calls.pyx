"""Expands records on the caller's thread with no work but the run itself, once an earlier call has shown the way.

A loader calls with a thousand rows, and DuckDB with 2,048. Those cost less than the general way's preparation, and
not much more than pyarrow's own objects do. So columns come in, and a small result goes out, by Arrow's C data
interface. Python's own values come in with no Arrow at all.
"""

from cpython.exc cimport PyErr_CheckSignals
cimport cython
from libc.stdint cimport int64_t, uintptr_t

from .arrow_structs cimport ArrowArray
from .columns cimport BatchReader, column_of
from .machine cimport Machine
from .python_batches cimport PythonBatch

from datetime import date
from functools import lru_cache

import pyarrow


cdef enum:
    SMALL_ROWS = 16384  # a larger batch is worth threads, and memory from Arrow's pool
    RUN_WORK = 8388608  # rows times kernels, since Ctrl-C is seen only between runs
    MOST_SHAPES = 64
    MOST_NAMES = 1024

cdef object Table = pyarrow.Table, RecordBatch = pyarrow.RecordBatch, STRING = pyarrow.string()
cdef object import_array = pyarrow.Array._import_from_c, chunked_array = pyarrow.chunked_array
cdef object from_buffers = pyarrow.Array.from_buffers, allocate_buffer = pyarrow.allocate_buffer


cdef object pooled_array_of(int64_t rows, tuple output):
    nulls, size, validity, offsets, text = output
    return from_buffers(STRING, rows, [validity, offsets, text.slice(0, size)], nulls)


@cython.final
cdef class Route:
    """A machine with one output, and for each input its column's position and a function that converts it, or None."""

    cdef Machine machine
    cdef int64_t chunk_bytes, run_rows
    cdef list inputs
    cdef BatchReader reader

    def __init__(self, int64_t chunk_bytes, Machine machine not None, list inputs, schema):
        self.machine, self.inputs, self.chunk_bytes = machine, inputs, chunk_bytes
        self.run_rows = 1 + RUN_WORK // (1 + machine.kernel_count)
        # The reader exports every column, which is quicker than taking those in use unless the others are many.
        if len(schema) <= 4 * len(inputs) + 4 and not any([convert for _, convert in inputs]):
            self.reader = BatchReader.of(schema, [position for position, _ in inputs])

    cdef list columns(self, batch):
        if self.reader is not None:
            return self.reader.columns(batch)
        return [column_of(convert(batch.column(at)) if convert else batch.column(at)) for at, convert in self.inputs]

    cdef bint add_texts(self, list chunks, list columns, int64_t rows, bint is_pooled) except -1:
        """Gives False if a row fails. The pool's pages are mapped already, but each of its buffers is slow to make."""
        cdef int64_t start = 0, stop
        cdef ArrowArray array
        while start < rows:
            stop = min(rows, start + self.run_rows)
            if is_pooled or start:
                PyErr_CheckSignals()
            if is_pooled:
                stop, outputs = self.machine.run(columns, start, stop, allocate_buffer, self.chunk_bytes)
                if outputs is None:
                    return False
                chunks.append(pooled_array_of(stop - start, outputs[0]))
            elif self.machine.export(&array, columns, start, stop, self.chunk_bytes):
                stop = start + array.length
                chunks.append(import_array(<uintptr_t>&array, STRING))
            else:
                return False
            start = stop
        return True


cdef bint is_as_foreseen(PythonBatch batch, list inputs, schema) except -1:
    """Whether the general way has made the same columns of the records, and reads only those that were taken."""
    if schema.names != list(batch.shape[1::3]) or any([batch.columns[at] is None for at, _ in inputs]):
        return False
    return all([name is None or str(type).startswith(name) for name, type in zip(batch.types, schema.types)])


@cython.final
cdef class DirectCalls:
    """`find_route(records, *options)` gives a Route's machine and inputs, and the records' schema; or None.

    It is asked again when the schema or an option changes. `find_wanted(*options)` gives the test of a column's name.
    """

    cdef object find_route, find_wanted, chunk_bytes
    cdef int64_t most_rows
    # Threads replace each of these in one step.
    cdef tuple latest  # the options, the test of an Arrow schema, and their route
    cdef tuple latest_in_python  # the options, their test of names, and the route for each shape

    def __init__(self, find_route, find_wanted, chunk_bytes, int64_t most_rows):
        self.find_route, self.find_wanted = find_route, find_wanted
        self.chunk_bytes, self.most_rows = chunk_bytes, most_rows
        self.latest = self.latest_in_python = None, None, None

    def expand(self, records, at, at_format, at_unit, tz_column, threads):
        """The chunked array of texts, or None if the call must take the general way, as it must if a row fails."""
        if not (at is None or type(at) is str):
            return None
        # An at_format reads a short year by the present one.
        options = at, at_format, at_unit, tz_column, threads, at_format and date.today().year
        if type(records) is list or type(records) is dict:
            return self.from_python(records, options)
        if type(records) is not RecordBatch and type(records) is not Table:
            return None
        cdef int64_t length, rows = len(records)
        cdef list batches = [records] if type(records) is RecordBatch else records.to_batches(), chunks = []
        if not 0 < rows <= self.most_rows:
            return None
        if rows > SMALL_ROWS and threads != 1 and max(map(len, batches)) >= SMALL_ROWS:
            return None
        cdef Route route = self.route_for(batches[0], options)
        if route is None:
            return None
        for batch in batches:
            length = rows if batch is records else len(batch)
            if not route.add_texts(chunks, route.columns(batch), length, rows > SMALL_ROWS):
                return None
        return chunked_array(chunks, STRING)

    cdef Route route_for(self, batch, tuple options):
        known_options, is_known, route = self.latest
        if options != known_options or not is_known(batch.schema):
            found = self.find_route(batch.slice(0, 0), *options[:5])
            route = Route(self.chunk_bytes, *found) if found and found[2] == batch.schema else None
            self.latest = options, batch.schema.equals, route
        return route

    cdef from_python(self, records, tuple options):
        cdef dict routes
        rows = records if type(records) is list else next(iter(records.values()), None)
        if type(rows) is not list or not 0 < len(rows) <= SMALL_ROWS:
            return None
        known_options, is_wanted, routes = self.latest_in_python
        if options != known_options or len(routes) > MOST_SHAPES:
            has_name, routes = self.find_wanted(*options[:5]), {}
            is_wanted = lru_cache(MOST_NAMES, typed=True)(lambda name: has_name(str(name)))
            self.latest_in_python = options, is_wanted, routes
        cdef PythonBatch batch = PythonBatch.of(records, is_wanted)
        if batch is None:
            return None
        if batch.shape not in routes:
            found = self.find_route(records, *options[:5])
            fits = found and is_as_foreseen(batch, found[1], found[2])
            routes[batch.shape] = Route(self.chunk_bytes, *found) if fits else None
        cdef Route route = routes[batch.shape]
        if route is None:
            return None
        cdef list chunks = [], columns = [batch.columns[at] for at, _ in route.inputs]
        return chunked_array(chunks, STRING) if route.add_texts(chunks, columns, batch.rows, False) else None

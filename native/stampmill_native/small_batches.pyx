"""Expands one small Arrow batch with no work but the run itself, once an earlier batch has shown the way.

A loader calls with a thousand rows, and DuckDB with 2,048. Those cost less than the general way's preparation.
"""

cimport cython

import pyarrow


cdef enum:
    MOST_ROWS = 131072  # between two looks for Ctrl-C
    SMALL_ROWS = 16384  # beside more, the general way costs little

cdef object Table = pyarrow.Table, RecordBatch = pyarrow.RecordBatch, STRING = pyarrow.string()
cdef object allocate = pyarrow.allocate_buffer, from_buffers = pyarrow.Array.from_buffers
cdef object chunked_array = pyarrow.chunked_array


@cython.final
cdef class Route:
    """A machine with one output. Each input is a column's position, and a function that converts it or else None."""

    cdef object run, chunk_bytes
    cdef list inputs

    def __init__(self, machine, list inputs, chunk_bytes):
        self.run, self.inputs, self.chunk_bytes = machine.run, inputs, chunk_bytes

    cpdef texts(self, column_at, Py_ssize_t rows):
        """The array of texts. Gives None if a row fails, or if the rows are none or too many for one run."""
        if not 0 < rows <= MOST_ROWS:
            return None
        columns = [convert(column_at(at)) if convert is not None else column_at(at) for at, convert in self.inputs]
        reached, outputs = self.run(columns, 0, rows, allocate, self.chunk_bytes)
        if outputs is None or reached != rows:
            return None
        nulls, size, validity, offsets, text = outputs[0]
        return from_buffers(STRING, reached, [validity, offsets, text.slice(0, size)], nulls)


@cython.final
cdef class SmallBatches:
    """`find_route(batch, *options)` gives a Route or None. It is asked again when the schema or an option changes."""

    cdef object find_route
    cdef tuple latest  # the options, the schema and their route, which threads replace in one step

    def __init__(self, find_route):
        self.find_route, self.latest = find_route, (None, None, None)

    def expand(self, records, at, at_format, at_unit, tz_column, threads):
        """The chunked array of texts, or None if the call must take the general way."""
        # An at_format reads a short year by the present one, so its route would go stale.
        if at_format is not None or not (at is None or type(at) is str):
            return None
        if type(records) is Table and len(records) <= SMALL_ROWS:
            batches = records.to_batches()
            records = batches[0] if len(batches) == 1 else None
        if type(records) is not RecordBatch:
            return None
        cdef Py_ssize_t rows = records.num_rows
        if rows > SMALL_ROWS:
            return None
        options = at, at_format, at_unit, tz_column, threads
        known_options, schema, route = self.latest
        if options != known_options or not records.schema.equals(schema):
            route = self.find_route(records, *options)
            self.latest = options, records.schema, route
        texts = None if route is None else (<Route>route).texts(records.column, rows)
        return None if texts is None else chunked_array([texts], STRING)

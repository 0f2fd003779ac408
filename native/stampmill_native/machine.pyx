"""Runs a Plan over Arrow columns into Arrow buffers, or over one row of Python values."""

from cpython.datetime cimport (datetime, datetime_day, datetime_hour, datetime_microsecond, datetime_minute,
                               datetime_month, datetime_second, datetime_tzinfo, datetime_year, import_datetime,
                               timedelta_days, timedelta_microseconds, timedelta_seconds)
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.unicode cimport PyUnicode_DecodeUTF8
cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t, uintptr_t
from libc.string cimport memset

from .cells cimport Cell, cell_of, store
from .civil cimport DAY, days_of
from .columns cimport Column, column_of
from .emit cimport OVERRUN, Emit
from .frames cimport Frame, Plan
from .registers cimport DONE, FAILED, MISSING, TEXT, Register, all_statuses, arena_take, cleared, status_of
from .vectors cimport MASKS, little64

import_datetime()


cdef struct Sink:
    # One output's Arrow buffers.
    uint8_t* validity
    int32_t* offsets
    uint8_t* text
    int64_t size, capacity, nulls
    int64_t block_size
    int64_t ended  # rows that have their offsets; those since have one width, and get theirs in one long sweep
    bint has_lengths, are_narrow  # how the block was measured


cdef inline uint8_t* address_of(buffer) except NULL:
    return <uint8_t*><uintptr_t>buffer.address


cdef inline int64_t clear_bits(uint8_t* bits, int64_t first, const uint8_t* status, int rows) noexcept nogil:
    """Clears the bit of each null row, and counts them. Multiplications gather eight rows' marks, with no branch."""
    cdef int64_t eight, count = 0
    cdef uint64_t marks
    for eight in range(0, rows, 8):
        marks = little64(status + eight) & little64(MASKS + 32 - min(rows - eight, <int64_t>8))
        marks = (marks | marks >> 1) & 0x0101010101010101ULL
        count += marks * 0x0101010101010101ULL >> 56
        marks = (marks * 0x0102040810204080ULL >> 56) << ((first + eight) & 7)
        bits[(first + eight) >> 3] &= ~marks
        bits[((first + eight) >> 3) + 1] &= ~(marks >> 8)
    return count


@cython.final
cdef class Run:
    """One call's progress through its rows."""

    cdef Frame frame
    cdef list columns, buffers
    cdef void** column_addresses
    cdef Sink* sinks
    cdef object allocate
    cdef int64_t start, stop, row, chunk_bytes, text_limit
    cdef int block_rows
    cdef bint has_failed

    def __dealloc__(self):
        PyMem_Free(self.column_addresses)
        PyMem_Free(self.sinks)

    cdef int prepare(self, inputs) except -1:
        self.columns = [column_of(data) for data in inputs]
        self.buffers = [[None, None, None] for _ in range(self.frame.output_count)]
        self.column_addresses = <void**>PyMem_Calloc(len(self.columns) + 1, sizeof(void*))
        self.sinks = <Sink*>PyMem_Calloc(self.frame.output_count + 1, sizeof(Sink))
        if not self.column_addresses or not self.sinks:
            raise MemoryError()
        for i, column in enumerate(self.columns):
            self.column_addresses[i] = <void*>column
        return 0

    cdef int expand(self) except -1 nogil:
        """Goes on until `stop`, a row that fails, or a block that the buffers have no room for."""
        cdef int i, rows
        cdef int64_t block_size
        while self.row < self.stop:
            rows = <int>min(self.stop - self.row, <int64_t>self.block_rows)
            block_size = self.compute(rows)
            if block_size < 0 and rows == 1:
                self.has_failed = True
                return 0
            if block_size < 0 or (block_size > self.chunk_bytes and rows > 1):
                self.block_rows = max(1, rows // 8)
                continue
            if self.find_failure(rows):
                return 0
            if self.row == self.start:
                self.allocate_for(rows, block_size)
            for i in range(self.frame.output_count):
                if self.sinks[i].size + self.sinks[i].block_size > self.sinks[i].capacity:
                    return 0
            for i in range(self.frame.output_count):
                self.write(i, rows)
            self.row += rows
        return 0

    cdef int64_t compute(self, int rows) except -2 nogil:
        """Runs a block's kernels, and gives the size of its text, or -1 if it needs smaller blocks."""
        cdef int64_t total = 0
        cdef Sink* sink
        cdef int i
        self.frame.start(rows)
        for i in range(self.frame.input_count):
            (<Column>self.column_addresses[i]).load(
                &self.frame.block, &self.frame.block.registers[self.frame.inputs[i]], self.row, self.text_limit
            )
        if self.frame.compute() != DONE:
            return -1
        for i in range(self.frame.output_count):
            sink = &self.sinks[i]
            sink.block_size = (<Emit>self.frame.outputs[i]).measure_total(&self.frame.block, &sink.are_narrow)
            sink.has_lengths = sink.block_size < 0
            if sink.has_lengths:
                sink.block_size = (<Emit>self.frame.outputs[i]).measure(&self.frame.block)
            total += sink.block_size
        return total

    cdef inline const Register* result(self, int output) noexcept nogil:
        return &self.frame.block.registers[(<Emit>self.frame.outputs[output]).out]

    cdef bint find_failure(self, int rows) noexcept nogil:
        cdef const uint8_t* status
        cdef int i, row, lowest = rows
        for i in range(self.frame.output_count):
            status = self.result(i).status
            for row in range(lowest if all_statuses(status, rows) & FAILED else 0):
                if status[row] & FAILED:
                    lowest = row
                    break
        self.has_failed = lowest < rows
        self.row += lowest if self.has_failed else 0
        return self.has_failed

    cdef int allocate_for(self, int rows, int64_t block_size) except -1 with gil:
        """Sizes the buffers by the first block. If later rows are longer, the run ends early; nothing is copied."""
        cdef int64_t fitting = self.chunk_bytes * rows // (block_size + 4 * rows * self.frame.output_count + 1)
        cdef Sink* sink
        cdef int i
        self.stop = min(self.stop, self.start + max(fitting, <int64_t>rows))
        for i in range(self.frame.output_count):
            sink = &self.sinks[i]
            sink.capacity = sink.block_size * (self.stop - self.start) // rows
            if self.stop - self.start > rows and ((<Emit>self.frame.outputs[i]).value_count or self.result(i).status):
                sink.capacity += sink.capacity // 8 + 4 * (self.stop - self.start)
            self.buffers[i][1] = self.allocate(4 * (self.stop - self.start + 1))
            self.buffers[i][2] = self.allocate(sink.capacity + OVERRUN)
            sink.offsets, sink.text = <int32_t*>address_of(self.buffers[i][1]), address_of(self.buffers[i][2])
            sink.offsets[0] = 0
        return 0

    cdef int allocate_validity(self, int output) except -1 with gil:
        cdef int64_t size = (self.stop - self.start) // 8 + 2
        self.buffers[output][0] = self.allocate(size)
        self.sinks[output].validity = <uint8_t*>memset(address_of(self.buffers[output][0]), 255, size)
        return 0

    cdef void write_even_ends(self, int output) noexcept nogil:
        """A CPU fills a long stretch of memory without fetching it first, which it does not for one block's worth."""
        cdef Sink* sink = &self.sinks[output]
        cdef int32_t* ends = sink.offsets + sink.ended + 1
        cdef int32_t end = ends[-1], width = <int32_t>(<Emit>self.frame.outputs[output]).fixed_length
        cdef Py_ssize_t row, rows = self.row - self.start - sink.ended
        for row in range(rows):
            end += width
            ends[row] = end
        sink.ended += rows

    cdef int write(self, int output, int rows) except -1 nogil:
        cdef Sink* sink = &self.sinks[output]
        cdef Register texts = self.result(output)[0]
        cdef int64_t first = self.row - self.start
        cdef int32_t* ends = sink.offsets + first + 1
        cdef int32_t end = <int32_t>sink.size
        cdef int row
        cdef bint is_even = not texts.status and not (<Emit>self.frame.outputs[output]).value_count
        if not is_even:
            self.write_even_ends(output)
            sink.ended += rows
        sink.size += sink.block_size
        if sink.has_lengths:
            (<Emit>self.frame.outputs[output]).write(&self.frame.block, sink.text + end)
        else:
            (<Emit>self.frame.outputs[output]).write_with_ends(&self.frame.block, sink.text, end, ends, sink.are_narrow)
        for row in range(rows if sink.has_lengths and not is_even else 0):
            end += texts.lengths[row]
            ends[row] = end
        if all_statuses(texts.status, rows):
            if not sink.validity:
                self.allocate_validity(output)
            sink.nulls += clear_bits(sink.validity, first, texts.status, rows)
        return 0


cdef int64_t instant_of(moment) except? -1:
    """In microseconds."""
    cdef int64_t seconds = (datetime_hour(moment) * 60 + datetime_minute(moment)) * 60 + datetime_second(moment)
    cdef int64_t days = days_of(datetime_year(moment), datetime_month(moment), datetime_day(moment))
    cdef int64_t wall = (days * DAY + seconds * 1000) * 1000 + datetime_microsecond(moment)
    zone = datetime_tzinfo(moment)
    if zone is None:
        return wall
    offset = zone.utcoffset(moment)
    seconds = timedelta_days(offset) * 86400 + timedelta_seconds(offset)
    return wall - (seconds * 1000 + timedelta_microseconds(offset) // 1000) * 1000


@cython.final
cdef class Machine:
    """Serves many threads: each call borrows a frame of its own, while it holds the GIL."""

    cdef Plan plan
    cdef list block_frames, row_frames
    cdef object missing
    cdef int64_t text_limit
    cdef readonly int kernel_count

    def __init__(self, Plan plan, missing, int64_t text_limit):
        self.plan, self.missing, self.text_limit = plan, missing, text_limit
        self.block_frames, self.row_frames, self.kernel_count = [], [], len(plan.kernels) + len(plan.outputs)

    def run(self, inputs, int64_t start, int64_t stop, allocate, int64_t chunk_bytes):
        """Expands the rows from `start`, until `stop` or about `chunk_bytes` of output.

        Gives the row reached, and for each output its null count, its text's size, and its validity, offsets and
        text as `allocate(size)` made them. If a row fails, gives that row and None.
        """
        cdef Run run = Run.__new__(Run)
        cdef int output, rows = <int>min(stop - start, <int64_t>self.plan.block_rows)
        run.frame = self.block_frames.pop() if self.block_frames else None
        if run.frame is None or run.frame.capacity < rows:
            run.frame = Frame(self.plan, rows)
        run.start, run.row, run.stop, run.block_rows = start, start, stop, rows
        run.allocate, run.chunk_bytes, run.text_limit = allocate, chunk_bytes, self.text_limit
        run.prepare(inputs)
        with nogil:
            run.expand()
            for output in range(run.frame.output_count if run.row > start and not run.has_failed else 0):
                run.write_even_ends(output)
        if run.block_rows == rows and not run.has_failed:  # else the frame may have grown large, and is let go
            self.block_frames.append(run.frame)
        if run.has_failed:
            return run.row, None
        return run.row, [(run.sinks[i].nulls, run.sinks[i].size, *run.buffers[i]) for i in range(len(run.buffers))]

    def render(self, values):
        """Each output's text or None, from a payload or `missing` for each input. Gives None if the row fails."""
        return self.rendered(list(values))

    def render_record(self, tuple names, dict record, at):
        """As `render`, from `record[name]` for each input, or for a name of None the datetime `at`."""
        if type(at) is not datetime:
            raise TypeError("at must be a datetime")
        try:
            return self.rendered([instant_of(at) if name is None else record[name] for name in names])
        except (OverflowError, UnicodeError):
            return None

    cdef list rendered(self, list values):
        cdef Frame frame = self.row_frames.pop() if self.row_frames else Frame(self.plan, 1)
        cdef Register* register
        cdef Cell cell
        cdef Emit output
        cdef uint8_t* text
        cdef int64_t size
        cdef int i
        frame.start(1)
        for i, value in enumerate(values):
            register = cleared(&frame.block.registers[frame.inputs[i]])
            cell = Cell(0, 0, 0, MISSING)
            if value is not self.missing:
                cell = cell_of(register.type, value, &frame.block.arena)
            if register.type == TEXT and cell.length > self.text_limit:
                cell.status = FAILED
            store(&frame.block, register, 0, &cell)
        if frame.compute() != DONE:
            return None
        texts = []
        for output in self.plan.outputs:
            size = output.measure(&frame.block)
            if status_of(&frame.block.registers[output.out], 0) & FAILED:
                return None
            text = arena_take(&frame.block.arena, size)
            output.write(&frame.block, text)
            is_null = status_of(&frame.block.registers[output.out], 0)
            texts.append(None if is_null else PyUnicode_DecodeUTF8(<const char*>text, size, NULL))
        self.row_frames.append(frame)
        return texts

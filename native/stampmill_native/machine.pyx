"""Runs a Plan over Arrow columns into Arrow buffers, or over one row of Python values."""

from cpython.datetime cimport (datetime, datetime_day, datetime_hour, datetime_microsecond, datetime_minute,
                               datetime_month, datetime_second, datetime_tzinfo, datetime_year, import_datetime,
                               timedelta_days, timedelta_microseconds, timedelta_seconds)
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.unicode cimport PyUnicode_DecodeUTF8
cimport cython
from libc.stdint cimport int32_t, uint8_t, uint64_t, uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from .cells cimport Cell, cell_of, store
from .civil cimport DAY, days_of
from .columns cimport Column, column_of
from .emit cimport OVERRUN, Emit
from .frames cimport Frame
from .registers cimport (DONE, FAILED, MISSING, TEXT, Register, all_statuses, arena_take, cleared, out_of_memory,
                         status_of)
from .vectors cimport MASKS, little64

import_datetime()


cdef enum:  # Arrow's order of a text array's buffers
    VALIDITY, OFFSETS, TEXT_BYTES


cdef struct Sink:
    # One output's Arrow buffers.
    void* owned[3]  # those that came from malloc, and that no array has taken yet
    uint8_t* validity
    int32_t* offsets
    uint8_t* text
    int64_t size, capacity, nulls
    int64_t block_size
    int64_t ended  # rows that have their offsets; those since have one width, and get theirs in one long sweep
    bint has_lengths, are_narrow  # how the block was measured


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
    """One call's progress through its rows. Its buffers come from `allocate(size)`, or if that is None, from malloc."""

    cdef Frame frame
    cdef list buffers
    cdef void** column_addresses  # borrowed
    cdef Sink* sinks
    cdef object allocate
    cdef int64_t start, stop, row, chunk_bytes, text_limit
    cdef int block_rows, sink_count
    cdef bint has_failed

    def __cinit__(self, Frame frame not None, int64_t text_limit):
        self.frame, self.text_limit = frame, text_limit
        self.column_addresses = <void**>PyMem_Calloc(frame.input_count + 1, sizeof(void*))
        self.sinks = <Sink*>PyMem_Calloc(frame.output_count + 1, sizeof(Sink))
        self.sink_count = frame.output_count
        if not self.column_addresses or not self.sinks:
            raise MemoryError()

    def __dealloc__(self):
        cdef int i, buffer
        for i in range(self.sink_count if self.sinks else 0):
            for buffer in range(3):
                free(self.sinks[i].owned[buffer])
        PyMem_Free(self.column_addresses)
        PyMem_Free(self.sinks)

    cdef int begin(self, list columns, int64_t start, int64_t stop, allocate, int64_t chunk_bytes) except -1:
        cdef int i
        if len(columns) != self.frame.input_count:
            raise ValueError("there must be a column for each input")
        for i in range(self.frame.input_count):
            self.column_addresses[i] = <void*><Column?>columns[i]
        self.start, self.row, self.stop, self.allocate, self.chunk_bytes = start, start, stop, allocate, chunk_bytes
        self.buffers = None if allocate is None else [None] * (3 * self.sink_count)
        memset(self.sinks, 0, self.sink_count * sizeof(Sink))
        return 0

    cdef void* new_buffer(self, int output, int buffer, int64_t size) except NULL nogil:
        if self.allocate is None:
            self.sinks[output].owned[buffer] = malloc(size)
            if not self.sinks[output].owned[buffer]:
                out_of_memory()
            return self.sinks[output].owned[buffer]
        with gil:
            self.buffers[3 * output + buffer] = self.allocate(size)
            return <void*><uintptr_t>self.buffers[3 * output + buffer].address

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

    cdef int allocate_for(self, int rows, int64_t block_size) except -1 nogil:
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
            sink.offsets = <int32_t*>self.new_buffer(i, OFFSETS, 4 * (self.stop - self.start + 1))
            sink.text = <uint8_t*>self.new_buffer(i, TEXT_BYTES, sink.capacity + OVERRUN)
            sink.offsets[0] = 0
        return 0

    cdef int allocate_validity(self, int output) except -1 nogil:
        cdef int64_t size = (self.stop - self.start) // 8 + 2
        self.sinks[output].validity = <uint8_t*>memset(self.new_buffer(output, VALIDITY, size), 255, size)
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


cdef void release(ArrowArray* array) noexcept nogil:
    cdef int i
    for i in range(3):
        free(<void*>array.buffers[i])
    free(array.buffers)
    array.release = NULL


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


cdef int set_aside(Machine machine, Run run, int64_t stop) except -1:
    """Keeps a run for a later call, unless its blocks had to shrink: then its frame may have grown large."""
    run.buffers = run.allocate = None
    if run.block_rows == min(stop - run.start, <int64_t>machine.plan.block_rows):
        machine.idle_runs.append(run)
    return 0


@cython.final
cdef class Machine:
    """Serves many threads: each call borrows a frame of its own, while it holds the GIL."""

    def __init__(self, Plan plan, missing, int64_t text_limit):
        self.plan, self.missing, self.text_limit = plan, missing, text_limit
        self.idle_runs, self.row_frames, self.kernel_count = [], [], len(plan.kernels) + len(plan.outputs)

    def run(self, inputs, int64_t start, int64_t stop, allocate not None, int64_t chunk_bytes):
        """Expands the rows from `start`, until `stop` or about `chunk_bytes` of output.

        Gives the row reached, and for each output its null count, its text's size, and its validity, offsets and
        text as `allocate(size)` made them. If a row fails, gives that row and None.
        """
        cdef Run run = self.finished([column_of(data) for data in inputs], start, stop, allocate, chunk_bytes)
        cdef int64_t reached = run.row
        if run.has_failed:
            return reached, None
        cdef list made = run.buffers
        outputs = [(run.sinks[i].nulls, run.sinks[i].size, *made[3 * i:3 * i + 3]) for i in range(run.sink_count)]
        set_aside(self, run, stop)
        return reached, outputs

    cdef bint export(self, ArrowArray* array, list columns, int64_t start, int64_t stop, int64_t chunk_bytes) except -1:
        """As `run`, for one output and with no Python object between. The caller must release the array."""
        cdef Run run = self.finished(columns, start, stop, None, chunk_bytes)
        if run.has_failed:
            return False
        array[0] = ArrowArray(run.row - start, run.sinks[0].nulls, 0, 3, 0, NULL, NULL, NULL, release, NULL)
        array.buffers = <const void**>malloc(3 * sizeof(void*))
        if not array.buffers:
            raise MemoryError()
        memcpy(array.buffers, run.sinks[0].owned, 3 * sizeof(void*))
        memset(run.sinks[0].owned, 0, 3 * sizeof(void*))
        set_aside(self, run, stop)
        return True

    cdef object finished(self, list columns, int64_t start, int64_t stop, object allocate, int64_t chunk_bytes):
        cdef int output, rows = <int>min(stop - start, <int64_t>self.plan.block_rows)
        cdef Run run = self.idle_runs.pop() if self.idle_runs else None
        if run is None or run.frame.capacity < rows:
            run = Run(Frame(self.plan, rows), self.text_limit)
        run.begin(columns, start, stop, allocate, chunk_bytes)
        run.block_rows = rows
        with nogil:
            run.expand()
            for output in range(run.sink_count if run.row > start and not run.has_failed else 0):
                run.write_even_ends(output)
        return run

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

"""Keeps the texts that depend only on the local day, or on the minute of the day, so that each is worked out once."""

from libc.stdint cimport int32_t, int64_t, intptr_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
cimport cython

from .civil cimport DAY, FIRST_WALL
from .emit cimport Emit
from .frames cimport Frame, Plan
from .registers cimport (BLOCK_ROWS, DONE, TOO_MANY_ROWS, Arena, Block, Kernel, Register, arena_free, arena_take,
                         blank, cleared, is_over_budget, out_of_memory, set_text, status_of, strict_result)
from .vectors cimport divide_small


cdef enum:
    FEWEST_ENTRIES = 64
    MOST_ENTRIES = 65536  # 179 years of days
    MOST_BYTES = 4194304  # of text, past which the table starts anew


cdef struct Entry:
    int64_t text
    int32_t length
    uint32_t period  # counted from 1, so that an entry of zeros matches none


@cython.final
cdef class Table:
    """A period has one place, its number's lowest bits. The table starts small, and grows as it is missed."""

    cdef Entry* entries
    cdef int64_t size, misses
    cdef Arena texts
    cdef Frame frame

    def __dealloc__(self):
        free(self.entries)
        arena_free(&self.texts)

    cdef int start_anew(self, int64_t size) except -1 nogil:
        cdef Entry* entries = <Entry*>calloc(size, sizeof(Entry))
        if not entries:
            out_of_memory()
        free(self.entries)
        arena_free(&self.texts)
        self.entries, self.size, self.misses = entries, size, 0
        return 0


cdef inline void number_periods(uint32_t* periods, const int64_t* walls, Py_ssize_t rows, bint by_day) noexcept nogil:
    cdef uint64_t minute
    cdef Py_ssize_t row
    for row in range(rows):
        if by_day:  # a day is 84,375 times 1,024 milliseconds
            periods[row] = divide_small(<uint64_t>(walls[row] - FIRST_WALL) >> 10, 84375) + 1
        else:
            minute = divide_small(<uint64_t>(walls[row] - FIRST_WALL) >> 5, 1875)
            periods[row] = minute - divide_small(minute, DAY // 60000) * (DAY // 60000) + 1


@cython.final
cdef class Tabulated(Kernel):
    """The one output of `body` for the wall time that is its one input. It runs only for periods that are not known."""

    cdef Plan body
    cdef bint by_day

    def __init__(self, int out, args, Plan body, bint by_day):
        Kernel.__init__(self, out, args)
        self.body, self.by_day = body, by_day

    cdef object new_state(self):
        cdef Table table = Table()
        table.frame = Frame(self.body, self.body.block_rows)
        table.start_anew(FEWEST_ENTRIES)
        return table

    cdef int run(self, Block* block) except -1 nogil:
        return self.look_up(block, <Table>block.states[self.out])

    cdef int look_up(self, Block* block, Table table) except -1 nogil:
        if table.misses > table.size // 2 and table.size < MOST_ENTRIES:
            table.start_anew(4 * table.size)
        elif table.texts.size > MOST_BYTES:
            table.start_anew(table.size)
        cdef Register out = strict_result(self, block)[0]
        cdef const Entry* entries = table.entries
        cdef Entry entry
        cdef uint32_t periods[BLOCK_ROWS]
        cdef uint32_t differences = 0, last = table.size - 1
        cdef Py_ssize_t row, rows = block.rows
        if self.by_day:
            number_periods(periods, block.registers[self.a].values, rows, True)
        else:
            number_periods(periods, block.registers[self.a].values, rows, False)
        for row in range(rows):
            entry = entries[periods[row] & last]
            out.values[row], out.lengths[row] = entry.text, entry.length
            differences |= entry.period ^ periods[row]
        return self.fill_missed(block, table, periods) if differences else DONE

    cdef int fill_missed(self, Block* block, Table table, const uint32_t* periods) except -1 nogil:
        cdef Register* out = &block.registers[self.out]
        cdef int missed[BLOCK_ROWS]
        cdef int row, count = 0, done = 0, rows
        for row in range(block.rows):
            if table.entries[periods[row] & (table.size - 1)].period == periods[row]:
                continue
            set_text(out, row, block.empty, 0)
            if not status_of(out, row):
                missed[count] = row
                count += 1
        while done < count:
            rows = min(count - done, table.frame.capacity)
            if self.work_out(block, table, periods, missed + done, rows) != DONE:
                return TOO_MANY_ROWS
            done += rows
        return DONE

    cdef int work_out(
        self, Block* block, Table table, const uint32_t* periods, const int* missed, int count
    ) except -1 nogil:
        """Runs the body for the rows `missed`. A null or a failure is rare, and is not kept."""
        cdef Block* inner = &table.frame.block
        cdef Register* out = &block.registers[self.out]
        cdef Register* walls = cleared(&inner.registers[table.frame.inputs[0]])
        cdef const Register* texts = &inner.registers[(<Emit>table.frame.outputs[0]).out]
        cdef int i, row
        table.frame.start(count)
        for i in range(count):
            walls.values[i] = block.registers[self.a].values[missed[i]]
        if table.frame.compute() != DONE:
            return TOO_MANY_ROWS
        cdef int64_t size = (<Emit>table.frame.outputs[0]).measure(inner)
        if is_over_budget(block, size):
            return TOO_MANY_ROWS
        cdef uint8_t* text = arena_take(&table.texts, size)
        (<Emit>table.frame.outputs[0]).write(inner, text)
        block.held_elsewhere += size
        for i in range(count):
            row = missed[i]
            if status_of(texts, i):
                blank(block, out, row, status_of(texts, i))
                continue
            set_text(out, row, text, texts.lengths[i])
            if table.entries[periods[row] & (table.size - 1)].period != periods[row]:
                table.entries[periods[row] & (table.size - 1)] = Entry(<intptr_t>text, texts.lengths[i], periods[row])
                table.misses += 1
            text += texts.lengths[i]
        return DONE

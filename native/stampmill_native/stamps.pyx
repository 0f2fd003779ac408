"""Kernels that write an instant's digits, and its zone, as text."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .civil cimport DAY, Date, date_of, day_of, is_instant, is_wall
from .registers cimport DONE, FAILED, Block, Kernel, Register, arena_take, blank, mark, set_text, strict_result
from .zones cimport (BARE, CROWDED, NAME_SIZE, WINDOW_START, is_in_window, offset_at, offset_in_window, search,
                     table_of)


cdef enum:
    TABLE_DAYS = 101812  # the zones' window, and a day on each side for the offset

cdef uint8_t PAIRS[100][2]
cdef uint8_t MINUTES[1440][4]  # HHmm
cdef uint8_t DATES[TABLE_DAYS][8]  # yyyyMMdd


cdef inline void write_date(uint8_t* to, Date date) noexcept nogil:
    memcpy(to, PAIRS[date.year // 100], 2)
    memcpy(to + 2, PAIRS[date.year % 100], 2)
    memcpy(to + 4, PAIRS[date.month], 2)
    memcpy(to + 6, PAIRS[date.day], 2)


cdef void fill_tables() noexcept:
    cdef int i
    for i in range(100):
        PAIRS[i][0], PAIRS[i][1] = c"0" + i // 10, c"0" + i % 10
    for i in range(1440):
        memcpy(&MINUTES[i][0], PAIRS[i // 60], 2)
        memcpy(&MINUTES[i][2], PAIRS[i % 60], 2)
    for i in range(TABLE_DAYS):
        write_date(DATES[i], date_of(day_of(WINDOW_START) - 1 + i))


fill_tables()


cdef inline void write_time(uint8_t* stamp, uint32_t time) noexcept nogil:
    cdef uint32_t minute = time // 60000
    memcpy(stamp + 8, MINUTES[minute], 4)
    memcpy(stamp + 12, PAIRS[(time - minute * 60000) // 1000], 2)


cdef inline bint stamp_from_tables(uint8_t* stamp, int64_t instant, int64_t zone, bint with_time) noexcept nogil:
    if not is_in_window(instant):
        return False
    cdef int64_t offset = offset_in_window(zone, instant)
    if offset == CROWDED:
        return False
    cdef uint64_t since = instant + offset - (WINDOW_START - DAY)
    cdef uint64_t day = since // <uint64_t>DAY
    memcpy(stamp, DATES[day], 8)
    if with_time:
        write_time(stamp, <uint32_t>(since - day * DAY))
    return True


cdef bint stamp_by_calculation(uint8_t* stamp, int64_t instant, int64_t zone) noexcept nogil:
    if not is_instant(instant):
        return False
    cdef int64_t wall = instant + offset_at(zone, instant)
    if not is_wall(wall):
        return False
    write_date(stamp, date_of(day_of(wall)))
    write_time(stamp, <uint32_t>(wall - day_of(wall) * DAY))
    return True


cdef class Stamp(Kernel):
    """The digits of the wall time `shift` milliseconds after an instant, for all the holes that show it."""

    cdef int64_t shift
    cdef public bint with_time

    def __init__(self, int out, args, int64_t shift):
        Kernel.__init__(self, out, args)
        self.shift = shift

    cdef int run(self, Block* block) except -1 nogil:
        if self.with_time:
            self.write(block, True)
        else:
            self.write(block, False)
        return DONE

    cdef inline void write(self, Block* block, bint with_time) noexcept nogil:
        cdef Register* out = strict_result(self, block)
        cdef uint8_t* stamps = <uint8_t*>out.values
        cdef const int64_t* instants = block.registers[self.a].values
        cdef const int64_t* zones = block.registers[self.b].values
        cdef int64_t shift = self.shift
        cdef Py_ssize_t row, rows = block.rows
        for row in range(rows):
            if not stamp_from_tables(stamps + 16 * row, instants[row] + shift, zones[row], with_time):
                if not stamp_by_calculation(stamps + 16 * row, instants[row] + shift, zones[row]):
                    mark(out, row, rows, FAILED)


cdef inline int write_offset(uint8_t* to, int64_t offset, bint with_colon) noexcept nogil:
    """`+05:30`, with the seconds dropped toward zero."""
    cdef int minutes = <int>(offset if offset > 0 else -offset) // 60000
    to[0] = c"-" if offset <= -60000 else c"+"
    memcpy(to + 1, PAIRS[minutes // 60], 2)
    to[3] = c":"
    memcpy(to + 3 + with_colon, PAIRS[minutes % 60], 2)
    return 5 + with_colon


cdef class ZoneText(Kernel):
    """The pattern letters `Z`, `X` and `z`."""

    cdef char letter
    cdef int count

    def __init__(self, int out, args, str letter, int count):
        Kernel.__init__(self, out, args)
        self.letter, self.count = ord(letter), count

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const int64_t* instants = block.registers[self.a].values
        cdef const int64_t* zones = block.registers[self.b].values
        cdef uint8_t* slots = arena_take(&block.arena, 16 * block.rows)
        cdef const uint8_t* name
        cdef int row
        for row in range(block.rows):
            if zones[row] == BARE:
                blank(block, out, row, FAILED)
            elif self.letter == c"z" and zones[row] & 1:
                name = table_of(zones[row]).names + NAME_SIZE * search(table_of(zones[row]), instants[row])
                set_text(out, row, name, name[NAME_SIZE - 1])
            else:
                set_text(out, row, slots, self.write(slots, offset_at(zones[row], instants[row])))
                slots += 16
        return DONE

    cdef inline int write(self, uint8_t* to, int64_t offset) noexcept nogil:
        cdef int length
        if self.letter == c"Z":
            return write_offset(to, offset, False)
        if self.letter == c"z":
            memcpy(to, b"GMT" if offset else b"UTC", 3)
            return 3 + write_offset(to + 3, offset, True) if offset else 3
        if not offset:
            to[0] = c"Z"
            return 1
        length = write_offset(to, offset, self.count == 3)
        return 3 if self.count == 1 else length

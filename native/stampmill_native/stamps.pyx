"""Kernels that write an instant's digits, and its zone, as text."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from .bounds cimport are_between
from .civil cimport DAY, Date, date_of, day_of, is_instant, is_wall
from .dates cimport divide_counts
from .registers cimport (BLOCK_ROWS, DONE, FAILED, Block, Kernel, Register, arena_take, blank, floor_div, mark,
                         set_text, strict_result)
from .vectors cimport divide_small, load64
from .zones cimport (CROWDED, NAIVE, NAME_SIZE, WINDOW_SPAN, WINDOW_START, Change, is_in_window, offset_at,
                     offset_in_window, search, shared_changes, table_of, walls_in_zone)


cdef enum:
    TABLE_DAYS = 101824  # the zones' window, and more than a day on each side

# A count that the quick division gets wrong comes out 84 years or more past the window, and must stay outside it.
cdef int64_t FARTHEST_BACK = 80 * 365 * DAY

cdef enum:  # the digits of yyyyMMddHHmmss up to a field's end
    TO_DAY = 8
    TO_HOUR = 10
    TO_MINUTE = 12
    TO_SECOND = 14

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


cdef inline uint64_t write_time(uint8_t* stamp, uint64_t wall, int digits) noexcept nogil:
    """Writes the time of day as far as the stamp's `digits`, and gives the day. `wall` counts from some midnight."""
    cdef uint64_t day = divide_small(wall >> 10, 84375), minute  # a day is 84,375 times 1,024 milliseconds
    cdef uint64_t time = wall - day * DAY
    if digits == TO_HOUR:
        memcpy(stamp + 8, PAIRS[divide_small(time, 3600000)], 2)
    if digits >= TO_MINUTE:
        minute = divide_small(time, 60000)
        memcpy(stamp + 8, MINUTES[minute], 4)
    if digits == TO_SECOND:
        memcpy(stamp + 12, PAIRS[divide_small(time - minute * 60000, 1000)], 2)
    return day


# Offsets and digits have a loop each: in one loop, a row's chain of loads is too long for a CPU to overlap with others.
# The first loop gives wall times that count from the day before the window. It has no branch for a row that the
# tables lack: it writes nonsense there, and gives False.

cdef inline bint walls_in_zones(
    uint64_t* walls, const int64_t* instants, int64_t shift, const int64_t* zones, Py_ssize_t rows
) noexcept nogil:
    cdef uint64_t time, offset, all_times = 0, all_offsets = 0
    cdef const Change* shared = shared_changes
    cdef Py_ssize_t row
    for row in range(rows):
        time = instants[row] + shift - WINDOW_START
        offset = offset_in_window(shared, zones[row], instants[row] + shift) + DAY
        all_times |= time
        all_offsets |= offset
        walls[row] = time + offset
    return all_times < WINDOW_SPAN and all_offsets < CROWDED


cdef inline void write_stamps(uint8_t* stamps, const uint64_t* walls, Py_ssize_t rows, int digits) noexcept nogil:
    cdef uint64_t day
    cdef Py_ssize_t row
    for row in range(rows):
        day = write_time(stamps + 16 * row, walls[row], digits)
        memcpy(stamps + 16 * row, DATES[day], 8)


cdef bint stamp_by_calculation(uint8_t* stamp, int64_t instant, int64_t zone) noexcept nogil:
    if not is_instant(instant):
        return False
    cdef int64_t wall = instant + offset_at(zone, instant)
    if not is_wall(wall):
        return False
    write_date(stamp, date_of(day_of(wall)))
    write_time(stamp, wall - day_of(wall) * DAY, TO_SECOND)
    return True


cdef class Stamp(Kernel):
    """The digits of the wall time `shift` milliseconds after an instant, for all the placeholders that show it.

    With a `divisor` of 1,000 or 1,000,000, it reads the instant straight from a count of those smaller units.
    """

    cdef int64_t shift, divisor
    cdef bint has_one_zone
    cdef public int digits  # how many of yyyyMMddHHmmss, from its start, are read

    def __init__(self, int out, args, int64_t shift, int64_t divisor, bint has_one_zone):
        Kernel.__init__(self, out, args)
        if divisor not in (1, 1000, 1000000):
            raise ValueError(f"no kernel divides by {divisor}")
        self.shift, self.divisor, self.has_one_zone = shift, divisor, has_one_zone

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const int64_t* counts = block.registers[self.a].values
        cdef const int64_t* zones = block.registers[self.b].values
        cdef int64_t shift = self.shift, origin = WINDOW_START - DAY
        cdef Py_ssize_t rows = block.rows
        cdef uint64_t walls[BLOCK_ROWS]
        cdef bint is_done = False, is_usual = self.has_one_zone and shift > -FARTHEST_BACK
        if self.has_one_zone and self.share_one_stamp(out, counts, zones[0], rows):
            return DONE
        out.lengths[0] = 0
        if is_usual and self.divisor == 1000:
            is_done = walls_in_zone(walls, counts, 1000, shift, zones[0], rows, origin)
        elif is_usual and self.divisor == 1000000:
            is_done = walls_in_zone(walls, counts, 1000000, shift, zones[0], rows, origin)
        if is_done:
            self.write(<uint8_t*>out.values, walls, rows)
        else:
            self.stamp_any(out, counts, zones, rows)
        return DONE

    cdef void write(self, uint8_t* stamps, const uint64_t* walls, Py_ssize_t rows) noexcept nogil:
        if self.digits == TO_SECOND:
            write_stamps(stamps, walls, rows, TO_SECOND)
        elif self.digits == TO_MINUTE:
            write_stamps(stamps, walls, rows, TO_MINUTE)
        elif self.digits == TO_HOUR:
            write_stamps(stamps, walls, rows, TO_HOUR)
        else:
            write_stamps(stamps, walls, rows, TO_DAY)

    cdef void stamp_any(
        self, Register* out, const int64_t* instants, const int64_t* zones, Py_ssize_t rows
    ) noexcept nogil:
        """Takes the rows that the tables lack too."""
        cdef int64_t instant, shift = self.shift
        cdef int64_t divided[BLOCK_ROWS]
        cdef uint64_t walls[BLOCK_ROWS]
        cdef Py_ssize_t row
        cdef bint is_done
        if self.divisor > 1:
            divide_counts(out, divided, instants, self.divisor, rows)
            instants = divided
        if self.has_one_zone:
            is_done = walls_in_zone(walls, instants, 1, shift, zones[0], rows, WINDOW_START - DAY)
        else:
            is_done = walls_in_zones(walls, instants, shift, zones, rows)
        for row in range(0 if is_done else rows):
            instant = instants[row] + shift
            if not is_in_window(instant):
                walls[row] = 0
            elif walls[row] - (instant - WINDOW_START) >= CROWDED:
                walls[row] = instant - WINDOW_START + offset_at(zones[row], instant) + DAY
        self.write(<uint8_t*>out.values, walls, rows)
        for row in range(0 if is_done else rows):
            instant = instants[row] + shift
            if not is_in_window(instant):
                if not stamp_by_calculation(<uint8_t*>out.values + 16 * row, instant, zones[row]):
                    mark(out, row, rows, FAILED)

    cdef bint share_one_stamp(self, Register* out, const int64_t* counts, int64_t zone, Py_ssize_t rows) noexcept nogil:
        """Events come nearly in order, so a whole block often lies in one day, hour or minute. If so, this stamps it.

        A stamp has no length, so the register's first one counts the rows that an earlier block left alike.
        """
        cdef int64_t period = DAY if self.digits <= TO_DAY else 3600000 if self.digits == TO_HOUR else 60000
        cdef uint64_t span = period * self.divisor
        if self.digits == TO_SECOND or rows < 16 or <uint64_t>counts[rows - 1] - <uint64_t>counts[0] + span > 2 * span:
            return False
        cdef int64_t instant = floor_div(counts[0], self.divisor), first = instant + self.shift
        if not (is_in_window(instant) and is_in_window(first - DAY) and is_in_window(first + DAY)):
            return False
        cdef int64_t start = first - (first + offset_at(zone, first) - WINDOW_START) % period
        if zone & 1 and search(table_of(zone), start) != search(table_of(zone), start + period - 1):
            return False  # the clocks change in it
        cdef uint64_t least = (start - self.shift) * self.divisor
        if not are_between(counts, least, least + span - 1, rows):
            return False
        cdef uint8_t stamp[16]
        memset(stamp, 0, 16)
        stamp_by_calculation(stamp, start, zone)
        cdef uint64_t date = load64(stamp), time = load64(stamp + 8)
        cdef uint64_t* halves = <uint64_t*>out.values
        cdef Py_ssize_t row
        if out.lengths[0] < rows or halves[0] != date or halves[1] != time:
            out.lengths[0] = rows
            for row in range(rows):
                halves[2 * row], halves[2 * row + 1] = date, time
        return True


cdef class ZoneText(Kernel):
    """An offset, in the style that `fields.Offset` defines. With `is_name`, a tzdata zone gives its abbreviation."""

    cdef bint is_name, has_colons
    cdef int parts, zero_length, prefix_length
    cdef char zero[4]
    cdef char prefix[4]

    def __init__(self, int out, args, bint is_name, bint has_colons, int parts, str zero, str prefix):
        Kernel.__init__(self, out, args)
        cdef bytes zero_bytes = zero.encode(), prefix_bytes = prefix.encode()
        self.is_name, self.has_colons, self.parts = is_name, has_colons, parts
        self.zero_length, self.prefix_length = len(zero_bytes), len(prefix_bytes)
        if self.zero_length > 4 or self.prefix_length > 4:
            raise ValueError("an offset's text must fit in 16 bytes")
        memcpy(self.zero, <const char*>zero_bytes, self.zero_length)
        memcpy(self.prefix, <const char*>prefix_bytes, self.prefix_length)

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const int64_t* instants = block.registers[self.a].values
        cdef const int64_t* zones = block.registers[self.b].values
        cdef uint8_t* slots = arena_take(&block.arena, 16 * block.rows)
        cdef const uint8_t* name
        cdef int row
        for row in range(block.rows):
            if zones[row] == NAIVE:
                blank(block, out, row, FAILED)
            elif self.is_name and zones[row] & 1:
                name = table_of(zones[row]).names + NAME_SIZE * search(table_of(zones[row]), instants[row])
                set_text(out, row, name, name[NAME_SIZE - 1])
            else:
                set_text(out, row, slots, self.write(slots, offset_at(zones[row], instants[row])))
                slots += 16
        return DONE

    cdef inline int write(self, uint8_t* to, int64_t offset) noexcept nogil:
        if self.zero_length and not offset:
            memcpy(to, self.zero, 4)
            return self.zero_length
        cdef uint32_t size = <uint32_t>(offset if offset > 0 else -offset) // 1000
        cdef uint32_t minutes = size // 60, seconds = size % 60 if self.parts == 3 else 0
        cdef int length = self.prefix_length + 3
        memcpy(to, self.prefix, 4)
        to[length - 3] = c"-" if offset < 0 and (minutes or seconds) else c"+"
        memcpy(to + length - 2, PAIRS[minutes // 60], 2)
        if self.parts > 1:
            length += self.write_part(to + length, minutes % 60)
        if seconds:
            length += self.write_part(to + length, seconds)
        return length

    cdef inline int write_part(self, uint8_t* to, uint32_t value) noexcept nogil:
        to[0] = c":"
        memcpy(to + self.has_colons, PAIRS[value], 2)
        return 2 + self.has_colons

"""Kernels that step instants and take them apart. Every instant in a register passes `is_instant`."""

from libc.stdint cimport int64_t, uint32_t, uint64_t

from .civil cimport (DAY, FIRST_WALL, LAST_WALL, Date, date_of, day_of, days_of, is_instant, is_leap, is_wall,
                     month_length)
from .registers cimport BLOCK_ROWS, DONE, FAILED, Block, Kernel, Register, fail, floor_div, mark, strict_result
from .vectors cimport leading_zeros, prepare_read
from .zones cimport NAIVE, milliseconds_of, offset_at, resolve, walls_in_zone

cdef int64_t CALENDAR_SPAN = LAST_WALL - FIRST_WALL + 2 * DAY


cdef inline bint are_small(const int64_t* values, Py_ssize_t rows, int size) noexcept nogil:
    """A test that vectorises: whether all have at most `size` bits. Milliseconds of 45 reach 1,100 years from 1970."""
    cdef uint64_t bits = 0, half = <uint64_t>1 << size
    cdef Py_ssize_t line, row
    for line in range(rows // 8):
        prepare_read(values + 8 * line)
        for row in range(8):
            bits |= values[8 * line + row] + half
    for row in range(rows & ~7, rows):
        bits |= values[row] + half
    return bits < 2 * half


cdef inline void refuse_outside(Register* out, int rows) noexcept nogil:
    cdef int row
    if not are_small(out.values, rows, 45):
        for row in range(rows):
            if not is_instant(out.values[row]):
                fail(out, row, rows)


cdef inline bint divide_recent(int64_t* instants, const int64_t* counts, int rows, uint64_t divisor) noexcept nogil:
    """Divides without a thought for signs, and gives whether that was right: all lie from 1970 to at least 2262."""
    cdef uint64_t bits = 0
    cdef uint64_t held[8]  # a cache line's counts, all read before any write, so that loads and stores can pair up
    cdef Py_ssize_t line, row
    for line in range(rows // 8):
        prepare_read(counts + 8 * line)
        for row in range(8):
            held[row] = counts[8 * line + row]
        for row in range(8):
            bits |= held[row]
            instants[8 * line + row] = milliseconds_of(held[row], divisor)
    for row in range(rows & ~7, rows):
        bits |= <uint64_t>counts[row]
        instants[row] = <uint64_t>counts[row] // divisor
    return bits >> (54 if divisor == 1000 else 63) == 0


cdef void divide_counts(
    Register* out, int64_t* instants, const int64_t* counts, int64_t divisor, int rows
) noexcept nogil:
    """Floors microseconds or nanoseconds to instants. One outside the calendar fails its row of `out`."""
    cdef int row
    if divisor == 1000 and divide_recent(instants, counts, rows, 1000):
        return
    if divisor == 1000000 and divide_recent(instants, counts, rows, 1000000):
        return
    for row in range(rows):
        instants[row] = floor_div(counts[row], 1000) if divisor == 1000 else floor_div(counts[row], 1000000)
        if not is_instant(instants[row]):
            instants[row] = 0
            mark(out, row, rows, FAILED)


cdef class FromEpoch(Kernel):
    """The instant `count * factor / divisor` milliseconds after 1970. The divisor is 1, 1,000 or 1,000,000."""

    cdef int64_t factor, divisor

    def __init__(self, int out, args, int64_t factor, int64_t divisor):
        Kernel.__init__(self, out, args)
        if divisor not in (1, 1000, 1000000):
            raise ValueError(f"no kernel divides by {divisor}")
        self.factor, self.divisor = factor, divisor

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef int64_t* instants = out.values
        cdef int64_t* counts = block.registers[self.a].values
        cdef int64_t factor = self.factor, most = CALENDAR_SPAN // factor + 1
        cdef int row, rows = block.rows
        if self.divisor > 1:
            divide_counts(out, instants, counts, self.divisor, rows)
        elif factor == 1 and are_small(counts, rows, 45):
            out.values = counts
        elif are_small(counts, rows, leading_zeros(factor) - 19):
            for row in range(rows):
                instants[row] = counts[row] * factor
        else:
            for row in range(rows):
                instants[row] = max(-most, min(counts[row], most)) * factor
            refuse_outside(out, rows)
        return DONE


cdef class Epoch(Kernel):
    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const int64_t* zones = block.registers[self.b].values
        cdef int row
        if block.registers[self.b].is_constant and zones[0] != NAIVE:
            out.values = block.registers[self.a].values
            return DONE
        for row in range(block.rows):
            out.values[row] = block.registers[self.a].values[row]
            if zones[row] == NAIVE:
                fail(out, row, block.rows)
        return DONE


cdef class Wall(Kernel):
    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef int64_t* walls = out.values
        cdef const int64_t* instants = block.registers[self.a].values
        cdef const int64_t* zones = block.registers[self.b].values
        cdef int row, rows = block.rows
        if block.registers[self.b].is_constant and walls_in_zone(<uint64_t*>walls, instants, 1, 0, zones[0], rows, 0):
            return DONE
        for row in range(rows):
            walls[row] = instants[row] + offset_at(zones[row], instants[row])
            if not is_wall(walls[row]):
                fail(out, row, rows)
        return DONE


cdef class Resolve(Kernel):
    cdef bint later

    def __init__(self, int out, args, bint later):
        Kernel.__init__(self, out, args)
        self.later = later

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef int64_t* instants = out.values
        cdef const int64_t* walls = block.registers[self.a].values
        cdef const int64_t* zones = block.registers[self.b].values
        cdef int row, rows = block.rows
        cdef bint later = self.later
        for row in range(rows):
            if is_wall(walls[row]):
                instants[row] = resolve(zones[row], walls[row], later)
            else:
                fail(out, row, rows)
        return DONE


cdef class Shift(Kernel):
    cdef int64_t unit

    def __init__(self, int out, args, int64_t unit):
        Kernel.__init__(self, out, args)
        self.unit = unit

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef int64_t* shifted = out.values
        cdef const int64_t* instants = block.registers[self.a].values
        cdef const int64_t* counts = block.registers[self.b].values
        cdef int64_t unit = self.unit, most = CALENDAR_SPAN // unit + 1
        cdef int64_t step = max(-most, min(counts[0], most)) * unit
        cdef int row, rows = block.rows
        if block.registers[self.b].is_constant:
            for row in range(rows):
                shifted[row] = instants[row] + step
        else:
            for row in range(rows):
                shifted[row] = instants[row] + max(-most, min(counts[row], most)) * unit
        refuse_outside(out, block.rows)
        return DONE


cdef inline int64_t on_the_same_clock(int64_t elapsed, int64_t old_offset, int64_t zone) noexcept nogil:
    cdef int64_t adjusted = elapsed + old_offset - offset_at(zone, elapsed)
    if adjusted != elapsed and day_of(adjusted + offset_at(zone, adjusted)) == day_of(elapsed + old_offset):
        return adjusted
    return elapsed


cdef inline bint add_days_in_zone(
    int64_t* stepped, const int64_t* instants, int64_t step, int64_t zone, Py_ssize_t rows
) noexcept nogil:
    """Few steps cross a change of the clocks, so those are listed first. Gives False if the tables lack a row."""
    cdef uint64_t before[BLOCK_ROWS]
    cdef uint64_t after[BLOCK_ROWS]
    cdef int crossing[BLOCK_ROWS]
    cdef Py_ssize_t row, count = 0
    if not walls_in_zone(before, instants, 1, 0, zone, rows, 0):
        return False
    if not walls_in_zone(after, instants, 1, step, zone, rows, step):
        return False
    for row in range(rows):
        stepped[row], crossing[count] = instants[row] + step, row
        count += before[row] != after[row]
    for row in crossing[:count]:
        stepped[row] = on_the_same_clock(stepped[row], <int64_t>before[row] - instants[row], zone)
    return True


cdef class AddDays(Kernel):
    """`Calendar.add`: keeps the wall clock, unless that would miss the date aimed at."""

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef int64_t* stepped = out.values
        cdef const int64_t* instants = block.registers[self.a].values
        cdef const int64_t* counts = block.registers[self.b].values
        cdef const int64_t* zones = block.registers[self.c].values
        cdef int64_t elapsed, most = CALENDAR_SPAN // DAY + 1
        cdef int row, rows = block.rows
        if block.registers[self.b].is_constant and block.registers[self.c].is_constant and -most < counts[0] < most:
            if add_days_in_zone(stepped, instants, counts[0] * DAY, zones[0], rows):
                return DONE
        for row in range(rows):
            elapsed = instants[row] + max(-most, min(counts[row], most)) * DAY
            stepped[row] = elapsed
            if is_instant(elapsed):
                stepped[row] = on_the_same_clock(elapsed, offset_at(zones[row], instants[row]), zones[row])
        refuse_outside(out, rows)
        return DONE


cdef inline bint add_months(int64_t* instant, int64_t count, int64_t zone) noexcept nogil:
    cdef int64_t wall = instant[0] + offset_at(zone, instant[0])
    if not is_wall(wall) or not -120000 < count < 120000:
        return False
    cdef int64_t days = day_of(wall)
    cdef Date date = date_of(days)
    cdef int months = date.year * 12 + date.month - 1 + <int>count
    if not 12 <= months < 120000:
        return False
    cdef int year = months // 12, month = months % 12 + 1
    wall += (days_of(year, month, min(date.day, month_length(year, month))) - days) * DAY
    instant[0] = resolve(zone, wall, True)
    return True


cdef class AddMonths(Kernel):
    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const int64_t* counts = block.registers[self.b].values
        cdef const int64_t* zones = block.registers[self.c].values
        cdef int row
        for row in range(block.rows):
            out.values[row] = block.registers[self.a].values[row]
            if counts[row] and not add_months(&out.values[row], counts[row], zones[row]):
                fail(out, row, block.rows)
        return DONE


cdef enum Part:
    MILLISECOND, SECOND, MINUTE, HOUR, HOUR_1_24, HOUR_0_11, HOUR_1_12, HALF_DAY
    WEEKDAY, WEEKDAY_FROM_SUNDAY, ERA, YEAR, QUARTER, MONTH, DAY_OF_MONTH, MONTH_LENGTH, WEEKDAY_ORDINAL, WEEK_OF_MONTH
    DAY_OF_YEAR, SUNDAY_WEEK, MONDAY_WEEK, ISO_WEEK_YEAR, ISO_WEEK, WEEK_YEAR, WEEK

# The FieldKind of each Part.
PARTS = (
    "millisecond", "second", "minute", "hour", "hour_1_24", "hour_0_11", "hour_1_12", "half_day",
    "weekday", "weekday_from_sunday", "era", "year", "quarter", "month", "day", "month_length", "weekday_ordinal",
    "week_of_month", "day_of_year", "sunday_week", "monday_week", "iso_week_year", "iso_week", "week_year", "week",
)


cdef inline uint32_t part_of_time(Part part, uint32_t time) noexcept nogil:
    cdef uint32_t hour = time // 3600000
    if part == MILLISECOND:
        return time % 1000
    if part == SECOND:
        return time // 1000 % 60
    if part == MINUTE:
        return time // 60000 % 60
    if part == HOUR:
        return hour
    if part == HOUR_1_24:
        return (hour + 23) % 24 + 1
    if part == HOUR_0_11:
        return hour % 12
    return (hour + 11) % 12 + 1 if part == HOUR_1_12 else hour // 12 + 1


cdef inline int part_of_date(Part part, int64_t days) noexcept nogil:
    cdef int after_monday = <uint32_t>(days - FIRST_WALL // DAY) % 7
    cdef int after_sunday = (after_monday + 1) % 7
    if part == WEEKDAY:
        return after_monday + 1
    if part == WEEKDAY_FROM_SUNDAY:
        return after_sunday
    if part == ERA:
        return 1
    if part == ISO_WEEK_YEAR or part == ISO_WEEK:
        days += 3 - after_monday  # an ISO week belongs to the year of its Thursday
    cdef Date date = date_of(days)
    if part == YEAR or part == ISO_WEEK_YEAR:
        return date.year
    if part == QUARTER:
        return (date.month + 2) // 3
    if part == MONTH:
        return date.month
    if part == DAY_OF_MONTH:
        return date.day
    if part == MONTH_LENGTH:
        return month_length(date.year, date.month)
    if part == WEEKDAY_ORDINAL:
        return (date.day - 1) // 7 + 1
    if part == WEEK_OF_MONTH:
        return (date.day - after_sunday + 12) // 7
    cdef int day_of_year = <int>(days - days_of(date.year, 1, 1)) + 1
    if part == DAY_OF_YEAR:
        return day_of_year
    if part == ISO_WEEK:
        return (day_of_year + 6) // 7
    if part == SUNDAY_WEEK or part == MONDAY_WEEK:
        return (day_of_year + 6 - (after_sunday if part == SUNDAY_WEEK else after_monday)) // 7
    cdef int saturday = day_of_year + 6 - after_sunday
    cdef bint ends_next_year = saturday > 365 + is_leap(date.year)
    if part == WEEK_YEAR:
        return date.year + ends_next_year
    return 1 if ends_next_year else (saturday - 1) // 7 + 1


cdef inline void fill_parts(int64_t* out, const int64_t* walls, Py_ssize_t rows, Part part) noexcept nogil:
    cdef Py_ssize_t row
    if part < WEEKDAY:
        for row in range(rows):
            out[row] = part_of_time(part, <uint32_t>(walls[row] - day_of(walls[row]) * DAY))
    else:
        for row in range(rows):
            out[row] = part_of_date(part, day_of(walls[row]))


cdef class Field(Kernel):
    """A field of a wall time that `Wall` made."""

    cdef Part part

    def __init__(self, int out, args, str kind):
        Kernel.__init__(self, out, args)
        self.part = PARTS.index(kind)

    cdef int run(self, Block* block) except -1 nogil:
        cdef int64_t* out = strict_result(self, block).values
        cdef const int64_t* walls = block.registers[self.a].values
        cdef Part part = self.part
        # The usual fields get a loop of their own, from which the compiler drops the other cases.
        if part == MILLISECOND:
            fill_parts(out, walls, block.rows, MILLISECOND)
        elif part == HOUR:
            fill_parts(out, walls, block.rows, HOUR)
        elif part == WEEKDAY:
            fill_parts(out, walls, block.rows, WEEKDAY)
        elif part == DAY_OF_MONTH:
            fill_parts(out, walls, block.rows, DAY_OF_MONTH)
        elif part == MONTH:
            fill_parts(out, walls, block.rows, MONTH)
        elif part == YEAR:
            fill_parts(out, walls, block.rows, YEAR)
        elif part == ISO_WEEK_YEAR:
            fill_parts(out, walls, block.rows, ISO_WEEK_YEAR)
        elif part == ISO_WEEK:
            fill_parts(out, walls, block.rows, ISO_WEEK)
        else:
            fill_parts(out, walls, block.rows, part)
        return DONE

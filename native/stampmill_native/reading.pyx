"""Kernels that read instants from text. stampmill.time's reading and at_format define what they take."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcpy

from .civil cimport DAY, days_of, is_leap, is_wall, month_length
from .registers cimport DONE, FAILED, FINE, NULL_VALUE, Block, Kernel, Register, mark, strict_result, text_of
from .text cimport trim
from .usual_times cimport Times, leave_all, read_usual_times
from .zones cimport NAIVE, resolve


cdef struct Cursor:
    const uint8_t* at
    const uint8_t* end


cdef struct Reading:
    int year, month, day, hour, minute, second, millisecond
    int day_of_year  # -1 if not given
    int half_day  # 1 for AM, 2 for PM, 0 if not given
    int64_t zone  # NAIVE, or the code of the offset
    bint names_zone
    int remainder  # the microseconds past the millisecond


cdef inline bint digit_at(const Cursor* text, int ahead) noexcept nogil:
    return text.end - text.at > ahead and <uint8_t>(text.at[ahead] - c"0") <= 9


cdef inline bint take(Cursor* text, char wanted) noexcept nogil:
    cdef bint is_there = text.at < text.end and text.at[0] == wanted
    if is_there:
        text.at += 1
    return is_there


cdef inline bint take_word(Cursor* text, const char* lower_case, int length) noexcept nogil:
    cdef int i
    if text.end - text.at < length:
        return False
    for i in range(length):
        if text.at[i] | 0x20 != lower_case[i]:
            return False
    text.at += length
    return True


cdef inline bint take_number(Cursor* text, int fewest, int most, int* value) noexcept nogil:
    cdef int count = 0, number = 0
    while count < most and digit_at(text, count):
        number = number * 10 + (text.at[count] - c"0")
        count += 1
    if count < fewest:
        return False
    text.at += count
    value[0] = number
    return True


cdef inline bint take_after(Cursor* text, char separator, int* value) noexcept nogil:
    """The separator and two digits, or nothing."""
    if not (digit_at(text, 1) and digit_at(text, 2) and take(text, separator)):
        return False
    return take_number(text, 2, 2, value)


cdef inline bint take_fraction(Cursor* text, int fewest, int most, Reading* reading) noexcept nogil:
    cdef int count = 0, weight = 100000, microsecond = 0
    while count < most and digit_at(text, count):
        microsecond += (text.at[count] - c"0") * weight
        weight //= 10
        count += 1
    reading.millisecond, reading.remainder = microsecond // 1000, microsecond % 1000
    text.at += count
    return count >= fewest


cdef bint take_offset(Cursor* text, Reading* reading) noexcept nogil:
    cdef int hours = 0, minutes = 0, seconds = 0
    reading.zone = 0
    if take_word(text, b"z", 1):
        return True
    cdef bint is_named = take_word(text, b"utc", 3) or take_word(text, b"gmt", 3)
    cdef bint is_west = take_after(text, c"-", &hours)
    if not is_west and not take_after(text, c"+", &hours):
        return is_named
    if take_after(text, c":", &minutes) or take_number(text, 2, 2, &minutes):
        take_after(text, c":", &seconds)
    reading.zone = ((hours * 60 + minutes) * 60 + seconds) * (-4000 if is_west else 4000)
    return hours < 24 and minutes < 60 and seconds < 60


cdef bint read_any_spelling(Cursor* text, Reading* reading, bint* has_seconds) noexcept nogil:
    cdef char separator
    cdef bint is_compact, is_joined
    if not take_number(text, 4, 4, &reading.year) or text.at == text.end:
        return False
    separator = text.at[0]
    is_compact = not (take(text, c"-") or take(text, c"/") or take(text, c"."))
    if not take_number(text, 1 + is_compact, 2, &reading.month) or not (is_compact or take(text, separator)):
        return False
    if not take_number(text, 1 + is_compact, 2, &reading.day):
        return False
    if text.at == text.end:
        return True
    is_joined = is_compact and digit_at(text, 0) and digit_at(text, 1) and digit_at(text, 2) and digit_at(text, 3)
    if is_joined and text.end - text.at == 4:
        return False  # twelve digits could as well be an epoch number
    if not take_spaces(text) and not is_joined and not take_word(text, b"t", 1):
        return False
    return read_time_of_day(text, reading, has_seconds)


cdef inline bint read_time_of_day(Cursor* text, Reading* reading, bint* has_seconds) noexcept nogil:
    cdef bint has_two_digits = digit_at(text, 1)
    if not take_number(text, 1, 2, &reading.hour):
        return False
    if take_after(text, c":", &reading.minute):
        has_seconds[0] = take_after(text, c":", &reading.second)
        return True
    has_seconds[0] = take_number(text, 2, 2, &reading.minute) and take_number(text, 2, 2, &reading.second)
    return has_two_digits


cdef const char* MONTH_NAMES = b"january february march april may june july august september october november december "
cdef const char* WEEKDAY_NAMES = b"monday tuesday wednesday thursday friday saturday sunday "


cdef int take_name(Cursor* text, const char* names) noexcept nogil:
    """The number of the name that stands here, whole or by its first three letters, or 0."""
    cdef int number = 1, length
    while names[0]:
        length = 0
        while names[length] != c" ":
            length += 1
        if take_word(text, names, length) or take_word(text, names, 3):
            return number
        names += length + 1
        number += 1
    return 0


cdef inline bint take_spaces(Cursor* text) noexcept nogil:
    cdef bint has_one = take(text, c" ")
    while take(text, c" "):
        pass
    return has_one


cdef inline void take_gap(Cursor* text) noexcept nogil:
    """Passes over what may stand between the parts of a date that names its month."""
    if not (take(text, c"-") or take(text, c"/")):
        if not take(text, c","):
            take(text, c".")
        take_spaces(text)


cdef bint take_month(Cursor* text, Reading* reading) noexcept nogil:
    cdef const uint8_t* start = text.at
    reading.month = take_name(text, MONTH_NAMES)
    if reading.month == 9 and text.at - start == 3:
        take_word(text, b"t", 1)
    if reading.month:
        take(text, c".")
        take_gap(text)
    return reading.month != 0


cdef bint take_day(Cursor* text, Reading* reading) noexcept nogil:
    if not take_number(text, 1, 2, &reading.day):
        return False
    if not (take_word(text, b"st", 2) or take_word(text, b"nd", 2) or take_word(text, b"rd", 2)):
        take_word(text, b"th", 2)
    return not digit_at(text, 0)


cdef bint read_year_last(Cursor* text, Reading* reading) noexcept nogil:
    """Reads `31/01/2024` or `01/31/2024`, but not `01/02/2024`, which could be either."""
    if not take_number(text, 1, 2, &reading.day) or text.at == text.end:
        return False
    cdef char separator = text.at[0]
    if not (take(text, c"-") or take(text, c"/") or take(text, c".")):
        return False
    if not (take_number(text, 1, 2, &reading.month) and take(text, separator)):
        return False
    if reading.month > 12:
        reading.day, reading.month = reading.month, reading.day
    return (reading.day > 12 or reading.day == reading.month) and take_number(text, 4, 4, &reading.year)


cdef bint read_named_month(Cursor* text, Reading* reading) noexcept nogil:
    """Reads `1 Mar 2024`, `March 1, 2024` or `2024-Mar-01`, perhaps after the day of the week."""
    cdef int weekday = 0 if digit_at(text, 0) else take_name(text, WEEKDAY_NAMES)
    if weekday:
        take(text, c",")
        if not take_spaces(text):
            return False
    if take_number(text, 4, 4, &reading.year):
        take_gap(text)
        if not (take_month(text, reading) and take_day(text, reading)):
            return False
    else:
        reading.month = 0
        if not (digit_at(text, 0) or take_month(text, reading)) or not take_day(text, reading):
            return False
        take_gap(text)
        if not (reading.month or take_month(text, reading)) or not take_number(text, 4, 4, &reading.year):
            return False
    # Day 0, the first of 1970, was a Thursday.
    return not weekday or (days_of(reading.year, reading.month, reading.day) + 4 - weekday) % 7 == 0


cdef bint read_other_date(Cursor* text, Reading* reading, bint* has_seconds) noexcept nogil:
    cdef const uint8_t* start = text.at
    if not read_year_last(text, reading):
        text.at = start
        if not read_named_month(text, reading):
            return False
    if text.at == text.end:
        return True
    if not (take_word(text, b"t", 1) or take(text, c":")):
        take(text, c",")
        if not take_spaces(text) or (take_word(text, b"at", 2) and not take(text, c" ")):
            return False
    return read_time_of_day(text, reading, has_seconds)


cdef bint read_after_time(Cursor* text, Reading* reading, bint has_seconds) noexcept nogil:
    if take(text, c".") or take(text, c","):
        if not has_seconds or not take_fraction(text, 1, <int>(text.end - text.at), reading):
            return False
    cdef bint has_space = take(text, c" ")
    reading.half_day = 1 if take_word(text, b"am", 2) else 2 if take_word(text, b"pm", 2) else 0
    if reading.half_day:
        has_space = take(text, c" ")
    if text.at == text.end:
        return not has_space
    if not take_offset(text, reading):
        return False
    if take(text, c"["):
        reading.names_zone = True
        return text.end - text.at > 1 and memchr(text.at, c"]", text.end - text.at) == text.end - 1
    if take(text, c" ") and not take_word(text, b"utc", 3):
        return False
    return text.at == text.end


cdef inline bint read_iso(Cursor* text, Reading* reading) noexcept nogil:
    cdef const uint8_t* start = text.at
    cdef bint has_seconds = False
    if not read_any_spelling(text, reading, &has_seconds):
        text.at = start
        if not read_other_date(text, reading, &has_seconds):
            return False
    return text.at == text.end or read_after_time(text, reading, has_seconds)


cdef inline bint wall_of(const Reading* reading, int64_t* wall) noexcept nogil:
    cdef int hour = reading.hour
    if reading.half_day:
        if not 1 <= hour <= 12:
            return False
        hour = hour % 12 + 12 * (reading.half_day - 1)
    cdef int64_t time = <int64_t>((hour * 60 + reading.minute) * 60 + reading.second) * 1000 + reading.millisecond
    if reading.year < 1 or not 1 <= reading.month <= 12 or reading.minute > 59 or reading.second > 59 or time > DAY:
        return False
    if not 1 <= reading.day <= month_length(reading.year, reading.month):
        return False
    wall[0] = days_of(reading.year, reading.month, reading.day) * DAY + time
    if reading.day_of_year >= 0:
        if not 1 <= reading.day_of_year <= 365 + is_leap(reading.year):
            return False
        wall[0] += (reading.day_of_year - 1) * DAY
    return is_wall(wall[0])


cdef enum ItemKind:
    BYTE, OFFSET, WEEKDAY_NAME, MONTH_NAME, HALF_DAY, FRACTION, YEAR, MONTH, DAY_OF_MONTH, DAY_OF_YEAR, MINUTE, SECOND
    HOUR

ITEM_KINDS = {
    "byte": BYTE, "offset": OFFSET, "weekday": WEEKDAY_NAME, "month_name": MONTH_NAME, "half_day": HALF_DAY,
    "millisecond": FRACTION, "year": YEAR, "month": MONTH, "day": DAY_OF_MONTH, "day_of_year": DAY_OF_YEAR,
    "minute": MINUTE, "second": SECOND, "hour": HOUR, "hour_1_12": HOUR,
}


cdef struct Item:
    ItemKind kind  # a BYTE of literal text is kept in `fewest`
    int fewest, most


cdef class ReadTime(Kernel):
    """The instant that a text spells, where a naive time is in the zone `args[1]`. With one argument, the text's zone.

    `items` is None for ISO 8601. For an `at_format`, each is one of ITEM_KINDS with its fewest and most digits.
    `offset` is that of a text that has none, or None if such a text is naive.
    """

    cdef Item* items
    cdef int item_count, first_year
    cdef int64_t default_zone

    def __init__(self, int out, args, items, int first_year, offset):
        Kernel.__init__(self, out, args)
        self.first_year = first_year
        self.default_zone = NAIVE if offset is None else 4 * offset
        if items is not None:
            self.item_count = len(items)
            self.items = <Item*>PyMem_Calloc(len(items), sizeof(Item))
            if not self.items:
                raise MemoryError()
            for i, (kind, fewest, most) in enumerate(items):
                self.items[i] = Item(ITEM_KINDS[kind], fewest, most)

    def __dealloc__(self):
        PyMem_Free(self.items)

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const Register* source = &block.registers[self.a]
        cdef const int64_t* zones = block.registers[self.b].values if self.b >= 0 else NULL
        cdef int64_t* results = out.values
        cdef Times times
        cdef Py_ssize_t row, rows = block.rows
        self.read_all(block, out, source, &times, zones != NULL)
        if not zones:
            memcpy(results, times.zones, rows * sizeof(int64_t))
            return DONE
        for row in range(rows):
            if times.zones[row] == NAIVE:
                results[row] = resolve(zones[row], times.walls[row], False)
            else:
                results[row] = times.walls[row] - (times.zones[row] >> 2)
        return DONE

    cdef void read_all(
        self, Block* block, Register* out, const Register* source, Times* times, bint takes_names
    ) noexcept nogil:
        """A row that fails, or names a zone unless that is taken, is marked in `out`, and reads as 1970 in UTC."""
        cdef int row, count = leave_all(times, block.rows) if self.items else read_usual_times(times, source, block)
        cdef uint8_t status
        for row in times.left[:count]:
            status = self.read(
                text_of(source, row), source.lengths[row], &times.walls[row], &times.zones[row], &times.remainders[row]
            )
            if status == FAILED or (status and not takes_names):
                mark(out, row, block.rows, status)
                times.walls[row] = times.zones[row] = times.remainders[row] = 0

    cdef uint8_t read(
        self, const uint8_t* start, int length, int64_t* wall, int64_t* zone, int* remainder
    ) noexcept nogil:
        """Gives FAILED, or NULL_VALUE if the text also names a zone, for which there is no code here."""
        cdef Cursor text = Cursor(start, start + length)
        cdef Reading reading = Reading(0, 1, 1, 0, 0, 0, 0, -1, 0, self.default_zone, False, 0)
        trim(&text.at, &text.end)
        if not (self.read_items(&text, &reading) if self.items else read_iso(&text, &reading)):
            return FAILED
        zone[0], remainder[0] = reading.zone, reading.remainder
        return FAILED if not wall_of(&reading, wall) else NULL_VALUE if reading.names_zone else FINE

    cdef bint read_items(self, Cursor* text, Reading* reading) noexcept nogil:
        cdef int i
        for i in range(self.item_count):
            if not self.read_item(&self.items[i], text, reading):
                return False
        return text.at == text.end

    cdef inline bint read_item(self, const Item* item, Cursor* text, Reading* reading) noexcept nogil:
        cdef ItemKind kind = item.kind
        cdef int value = 0
        if kind == BYTE:
            text.at += 1
            return text.at <= text.end and text.at[-1] == item.fewest
        if kind == OFFSET:
            return take_offset(text, reading)
        if kind == WEEKDAY_NAME:
            return take_name(text, WEEKDAY_NAMES) != 0
        if kind == MONTH_NAME:
            reading.month = take_name(text, MONTH_NAMES)
            return reading.month != 0
        if kind == HALF_DAY:
            reading.half_day = 1 if take_word(text, b"am", 2) else 2 if take_word(text, b"pm", 2) else 0
            return reading.half_day != 0
        if kind == FRACTION:
            return take_fraction(text, item.fewest, item.most, reading)
        if not take_number(text, item.fewest, item.most, &value):
            return False
        if kind == YEAR:
            reading.year = value if item.most > 2 else self.first_year + (value + 100 - self.first_year % 100) % 100
        elif kind == MONTH:
            reading.month = value
        elif kind == DAY_OF_MONTH:
            reading.day = value
        elif kind == DAY_OF_YEAR:
            reading.day_of_year = value
        elif kind == MINUTE:
            reading.minute = value
        elif kind == SECOND:
            reading.second = value
        else:
            reading.hour = value
        return True


cdef class ReadRemainder(ReadTime):
    """The microseconds past the millisecond of the time that a text spells."""

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef Times times
        cdef Py_ssize_t row
        self.read_all(block, out, &block.registers[self.a], &times, True)
        for row in range(block.rows):
            out.values[row] = times.remainders[row]
        return DONE

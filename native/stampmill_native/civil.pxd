# The proleptic Gregorian calendar, by multiplications and shifts (Neri and Schneider, 2022).

from libc.stdint cimport int64_t, uint32_t, uint64_t


cdef extern from *:
    """
    #define SM_DAY INT64_C(86400000)
    #define SM_FIRST_WALL INT64_C(-62135596800000)
    #define SM_LAST_WALL INT64_C(253402300799999)
    """
    const int64_t DAY "SM_DAY"
    const int64_t FIRST_WALL "SM_FIRST_WALL"  # 0001-01-01 00:00:00.000
    const int64_t LAST_WALL "SM_LAST_WALL"  # 9999-12-31 23:59:59.999


cdef enum:
    DAYS_FROM_MARCH_OF_YEAR_0 = 719468  # to 1970-01-01


cdef struct Date:
    int year
    int month
    int day


cdef inline bint is_wall(int64_t wall) noexcept nogil:
    return <uint64_t>wall - <uint64_t>FIRST_WALL <= <uint64_t>(LAST_WALL - FIRST_WALL)


cdef inline bint is_instant(int64_t instant) noexcept nogil:
    """The first and the last wall time are an instant in every zone, so instants reach a day further."""
    return <uint64_t>instant - <uint64_t>(FIRST_WALL - DAY) <= <uint64_t>(LAST_WALL - FIRST_WALL + 2 * DAY)


cdef inline int64_t day_of(int64_t wall) noexcept nogil:
    """Days since 1970-01-01, for a time within a few days of the calendar."""
    return <int64_t>(<uint64_t>(wall - FIRST_WALL + 8 * DAY) // <uint64_t>DAY) + FIRST_WALL // DAY - 8


cdef inline Date date_of(int64_t days) noexcept nogil:
    cdef uint32_t quarter_days = 4 * <uint32_t>(days + DAYS_FROM_MARCH_OF_YEAR_0) + 3
    cdef uint32_t century = quarter_days // 146097
    cdef uint64_t scaled = <uint64_t>2939745 * (quarter_days % 146097 | 3)
    cdef uint32_t day_from_march = <uint32_t>scaled // 2939745 // 4
    cdef uint32_t month_and_day = 2141 * day_from_march + 197913
    cdef bint is_next_year = day_from_march >= 306
    cdef Date date
    date.year = 100 * century + <uint32_t>(scaled >> 32) + is_next_year
    date.month = (month_and_day >> 16) - 12 * is_next_year
    date.day = (month_and_day & 0xFFFF) // 2141 + 1
    return date


cdef inline int64_t days_of(int year, int month, int day) noexcept nogil:
    cdef uint32_t march_year = year - (month <= 2)
    cdef uint32_t march_month = month + 12 * (month <= 2)
    cdef uint32_t century = march_year // 100
    cdef uint32_t to_march = 1461 * march_year // 4 - century + century // 4
    return <int64_t>(to_march + (979 * march_month - 2919) // 32) + day - 1 - DAYS_FROM_MARCH_OF_YEAR_0


cdef inline bint is_leap(int year) noexcept nogil:
    return year & (3 if year % 25 else 15) == 0


cdef inline int month_length(int year, int month) noexcept nogil:
    """With no branch, which random dates would defeat."""
    return (30 | (month ^ (month >> 3)) & 1) - (month == 2) * (2 - is_leap(year))

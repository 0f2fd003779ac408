# Finds text in text, 32 places at a time. A loop over single bytes would mispredict its end in every row.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp

from .vectors cimport MASKS, load64, prepare_read, rarely


cdef extern from "places.h" nogil:
    uint32_t places_of "sm_places_of"(const uint8_t* text, uint8_t byte, bint portable)
    uint32_t places_of_kind "sm_places_of_kind"(const uint8_t* text, uint8_t top_bits, bint portable)
    uint32_t places_of_ends "sm_places_of_ends"(
        const uint8_t* text, uint8_t first, int64_t distance, uint8_t last, bint portable
    )
    int first_place "sm_first_place"(uint64_t places)


cdef enum:
    LONGEST_PART = 256  # a search is quadratic at worst, so a kernel declines a longer part or set of characters


cdef struct Part:
    const uint8_t* start
    const uint8_t* end


cdef inline uint32_t places_before(int64_t end) noexcept nogil:
    """`end` is from 0 to 32."""
    return (<uint64_t>1 << end) - 1


cdef inline bint are_same(const uint8_t* one, const uint8_t* other, int64_t length) noexcept nogil:
    """Both texts have their padding. Up to 16 bytes take no branch."""
    if rarely(length > 16):
        return memcmp(one, other, length) == 0
    cdef const uint8_t* mask = MASKS + 32 - length
    cdef uint64_t differences = (load64(one) ^ load64(other)) & load64(mask)
    return not differences | (load64(one + 8) ^ load64(other + 8)) & load64(mask + 8)


cdef inline const uint8_t* search(
    const uint8_t* text, const uint8_t* end, const uint8_t* part, int32_t size, bint portable
) noexcept nogil:
    """Where a part that is not empty starts, or else `end`."""
    cdef int64_t start_count = end - text - size + 1
    cdef uint32_t places
    while start_count > 0:
        prepare_read(text)
        places = places_of_ends(text, part[0], size - 1, part[size - 1], portable)
        places &= places_before(min(start_count, <int64_t>32))
        while places:
            if size <= 2 or are_same(text + first_place(places), part, size):
                return text + first_place(places)
            places &= places - 1
        text, start_count = text + 32, start_count - 32
    return end

# Finds text in text, 32 places at a time. A loop over single bytes would mispredict its end in every row.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp


cdef extern from "vectors.h" nogil:
    """
    static inline uint32_t sm_places_of(const uint8_t *text, uint8_t byte, int portable) {
        uint32_t places = 0;
    #if defined(SM_NEON) || defined(SM_SSE2)
        if (!portable)
            return sm_bits_of(SM_EQUALS(SM_LOAD(text), SM_ALL(byte)), SM_EQUALS(SM_LOAD(text + 16), SM_ALL(byte)));
    #endif
        for (int i = 0; i < 32; i++) places |= (uint32_t)(text[i] == byte) << i;
        return places;
    }
    """
    uint32_t places_of "sm_places_of"(const uint8_t* text, uint8_t byte, bint portable)
    int first_place "sm_first_place"(uint64_t places)


cdef inline uint32_t places_before(int64_t end) noexcept nogil:
    """`end` is from 0 to 32."""
    return (<uint64_t>1 << end) - 1


cdef inline bint are_same(const uint8_t* one, const uint8_t* other, int64_t length) noexcept nogil:
    cdef int64_t i
    if length > 8:  # up to here a loop is quicker than a call
        return memcmp(one, other, length) == 0
    for i in range(length):
        if one[i] != other[i]:
            return False
    return True


cdef inline const uint8_t* search(
    const uint8_t* text, const uint8_t* end, const uint8_t* part, int32_t size, bint portable
) noexcept nogil:
    """Where a part that is not empty starts, or else `end`."""
    cdef int64_t start_count = end - text - size + 1
    cdef uint32_t places
    while start_count > 0:
        places = places_of(text, part[0], portable) & (<uint32_t>0xFFFFFFFFU >> (32 - min(start_count, <int64_t>32)))
        if size > 1:
            places &= places_of(text + size - 1, part[size - 1], portable)
        while places:
            if are_same(text + first_place(places) + 1, part + 1, size - 2):
                return text + first_place(places)
            places &= places - 1
        text, start_count = text + 32, start_count - 32
    return end

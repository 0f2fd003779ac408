from libc.stdint cimport int64_t, uint8_t


cdef struct Step:
    const uint8_t* name  # NULL for an index
    int64_t size  # the name's length, or the index


cdef struct Reader:
    const uint8_t* end
    const Step* steps
    int step_count
    const uint8_t* found  # the value that the path leads to, or NULL
    const uint8_t* found_end
    bint finds_names  # an index leads to the name of a map's member
    int64_t count  # of the items in the outermost list or map


cdef bint follow(Reader* reader, const uint8_t* text, int deepest) noexcept nogil
cdef uint8_t* write_string(uint8_t* to, const uint8_t* text, const uint8_t* end) noexcept nogil

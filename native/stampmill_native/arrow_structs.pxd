# The structs of Arrow's C data interface, as far as they are read.

from libc.stdint cimport int32_t, int64_t


cdef struct ArrowSchema:
    const char* format
    const char* name
    const char* metadata
    int64_t flags
    int64_t n_children
    ArrowSchema** children
    ArrowSchema* dictionary


cdef struct ArrowArray:
    int64_t length
    int64_t null_count
    int64_t offset
    int64_t n_buffers
    int64_t n_children
    const void** buffers
    ArrowArray** children
    ArrowArray* dictionary
    void (*release)(ArrowArray*) noexcept nogil
    void* private_data


cdef struct View:
    int32_t length
    int32_t prefix  # text of up to 12 bytes starts here, in the view itself
    int32_t buffer
    int32_t offset

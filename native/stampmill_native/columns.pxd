from libc.stdint cimport int64_t, uint8_t

from .arrow_structs cimport ArrowSchema
from .registers cimport Block, Register


cdef enum Layout:
    SCALAR
    BITS
    INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64
    FLOAT64
    STRINGS, LARGE_STRINGS, STRING_VIEWS


cdef class Column:
    cdef Layout layout
    cdef int64_t scalar, offset, length
    cdef const uint8_t* validity  # NULL when there is no null
    cdef const void* values  # numbers, offsets or views
    cdef const uint8_t* text
    cdef const uint8_t* text_end  # nothing past here may be read
    cdef const void** view_buffers
    cdef const int64_t* view_buffer_sizes
    cdef Column dictionary
    cdef bint is_dictionary
    cdef object owners

    cdef int load(self, Block* block, Register* out, int64_t first_row, int64_t limit) except -1 nogil
    cdef bint load_words(self, Register out, Py_ssize_t rows, int64_t limit) noexcept nogil
    cdef int load_views(self, Block* block, Register* out, int64_t start, int64_t limit) except -1 nogil
    cdef void load_integers(self, Register* out, int64_t start, int rows) noexcept nogil
    cdef int load_strings(self, Block* block, Register* out, int64_t start, int64_t limit) except -1 nogil
    cdef int load_text(self, Block* block, Register* out, int row, int64_t index, int64_t limit) except -1 nogil


cdef class BatchReader:
    cdef object capsule, export
    cdef const ArrowSchema* fields  # in the capsule
    cdef list positions, layouts

    @staticmethod
    cdef BatchReader of(object schema, list positions)
    cdef list columns(self, object batch)


cdef Column column_of(object data)

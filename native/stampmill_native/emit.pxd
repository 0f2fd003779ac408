from libc.stdint cimport int32_t, int64_t, uint8_t

from .registers cimport Block, Kernel, Register
from .vectors cimport Piece


cdef enum:
    OVERRUN = 1024  # bytes that `write_with_ends` may write past its rows


cdef class Emit(Kernel):
    cdef Piece* pieces
    cdef int piece_count, watched_count, value_count
    cdef int* watched  # registers whose nulls and failures carry over; those of the VALUE pieces come first
    cdef int64_t fixed_length, limit
    cdef list owners

    cdef Register* inherited(self, Block* block) noexcept nogil
    cdef int64_t measure(self, Block* block) noexcept nogil
    cdef Piece* pieces_of(self, Block* block) noexcept nogil
    cdef void write(self, Block* block, uint8_t* to) noexcept nogil
    cdef int64_t measure_total(self, Block* block, bint* are_narrow) noexcept nogil
    cdef void write_with_ends(
        self, Block* block, uint8_t* text, int32_t start, int32_t* ends, bint are_narrow
    ) noexcept nogil

from libc.stdint cimport int32_t, int64_t, uint8_t

from .registers cimport Block, Kernel, Register
from .vectors cimport Patch


cdef enum PieceKind:
    PATCH  # up to 16 bytes of literal text and digits
    LITERAL
    VALUE  # a register's text


cdef struct Piece:
    PieceKind kind
    int32_t length
    int32_t origin  # the register that it reads, or -1
    const uint8_t* source  # literal text; or in a frame's copy, the register's stamps or addresses
    const int32_t* lengths
    Patch patch


cdef class Emit(Kernel):
    cdef Piece* pieces
    cdef int piece_count, watched_count, value_count
    cdef int* watched  # registers whose nulls and failures carry over; those of the VALUE pieces come first
    cdef int64_t fixed_length, limit
    cdef list owners

    cdef int64_t measure(self, Block* block) noexcept nogil
    cdef void write(self, Block* block, uint8_t* to) noexcept nogil

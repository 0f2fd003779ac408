from libc.stdint cimport int32_t, int64_t, uint8_t

from .registers cimport Arena, Block, Register


cdef struct Cell:
    int64_t value
    int32_t length
    uint8_t tag
    uint8_t status


cdef Cell cell_of(int tag, object payload, Arena* arena) except *
cdef object payload_of(const Register* register, int row)
cdef void store(Block* block, Register* out, int row, const Cell* cell) noexcept nogil

from libc.stdint cimport int64_t

from .registers cimport Arena, Block, Kernel


cdef class Plan:
    cdef list types, kernels, constants
    cdef readonly list inputs, outputs
    cdef readonly int block_rows
    cdef int64_t row_budget
    cdef bint portable


cdef class Frame:
    cdef Block block
    cdef Plan plan
    cdef int capacity, kernel_count, input_count, output_count
    cdef void** kernels  # these three hold borrowed references: the plan owns the objects
    cdef void** outputs
    cdef int* inputs
    cdef void* storage
    cdef Arena constant_texts
    cdef list states

    cdef void start(self, int rows) noexcept nogil
    cdef int compute(self) except -1 nogil

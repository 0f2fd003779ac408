from libc.stdint cimport int64_t

from .arrow_structs cimport ArrowArray
from .frames cimport Plan


cdef class Machine:
    cdef Plan plan
    cdef list idle_runs, row_frames
    cdef object missing
    cdef int64_t text_limit
    cdef int kernel_count

    cdef object finished(self, list columns, int64_t start, int64_t stop, object allocate, int64_t chunk_bytes)
    cdef bint export(self, ArrowArray* array, list columns, int64_t start, int64_t stop, int64_t chunk_bytes) except -1
    cdef list rendered(self, list values)

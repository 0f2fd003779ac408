from .columns cimport Column


cdef class PythonBatch:
    cdef Py_ssize_t rows
    cdef list columns, types  # None for a column that is not wanted
    cdef tuple shape

    @staticmethod
    cdef PythonBatch of(object records, object is_wanted)
    cdef bint add(self, object name, object values) except -1

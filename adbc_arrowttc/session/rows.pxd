cimport cython


@cython.final
cdef class BindRows:
    cdef readonly tuple slots
    cdef list _values, _framings, _prefixes

    cpdef tuple write(self, first, stop)

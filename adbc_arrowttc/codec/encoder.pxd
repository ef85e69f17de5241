from libc.stdint cimport int64_t

from adbc_arrowttc.codec.buffer cimport Buffer, extend
from adbc_arrowttc.codec.wire cimport Source


cdef class Encoder:
    cdef Source source
    cdef Buffer out
    cdef Py_ssize_t row

    cdef int load(self, object array) except? -1
    cdef int fill(self, int64_t* ends, Py_ssize_t count) except? -1 nogil
    cdef int put(self, Py_ssize_t row) except? -1 nogil


cdef class Values:
    cdef Buffer data
    cdef Buffer offsets
    cdef Py_ssize_t count

    cdef int start(self, bint are_many) except -1


cdef inline int end_value(Values values) except -1:
    (<int64_t*>extend(values.offsets, 8))[0] = values.data.size
    values.count += 1
    return 0


cdef Source locate(object array) except *

from libc.stdint cimport int64_t

from adbc_arrowttc.codec.wire cimport Bytes, Output

# The value is the pairs, read as one integer, times 10 ** exponent.
cdef struct Parts:
    Bytes pairs
    int count
    int exponent
    bint negative

cdef enum:
    UNSPELLED = 0  # opens a value of a NumberAsTextBuilder that still has its bytes from the wire

cdef int number_to_scaled(Bytes data, Py_ssize_t size, int64_t* digits) noexcept nogil
cdef Py_ssize_t write_number_text(Bytes data, Py_ssize_t size, Output out) except -1 nogil
cdef int number_to_double(Bytes data, Py_ssize_t size, double* out) except -1 nogil

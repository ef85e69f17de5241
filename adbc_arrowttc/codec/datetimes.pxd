from libc.stdint cimport int64_t, uint32_t

from adbc_arrowttc.codec.wire cimport Bytes, Output

cdef struct Moment:
    int year
    uint32_t month
    uint32_t day
    uint32_t second  # of the day
    uint32_t nanosecond

cdef Moment moment_at(int64_t seconds) noexcept nogil
cdef int64_t midnight_of(int year, uint32_t month, uint32_t day) noexcept nogil
cdef Py_ssize_t write_timestamp(
    int64_t seconds, uint32_t nanosecond, bint is_zoned, Output out
) noexcept nogil
cdef Py_ssize_t write_datetime_text(Bytes data, Py_ssize_t size, Output out) except -1 nogil
cdef Output write_fraction(Output out, unsigned int nanoseconds) noexcept nogil

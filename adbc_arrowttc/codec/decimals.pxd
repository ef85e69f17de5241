from cpython.object cimport PyTypeObject
from libc.stdint cimport int64_t, uint8_t, uint64_t

cdef extern from "Python.h":
    object PyType_GenericAlloc(PyTypeObject* kind, Py_ssize_t items)

# What follows the header of a Decimal in CPython: its hash, libmpdec's mpd_t, and room for digits.
cdef struct Layout:
    Py_ssize_t hash
    uint8_t flags
    int64_t exponent
    int64_t digits
    int64_t length
    int64_t capacity
    uint64_t* words
    uint64_t own_words[4]

cdef object make_decimal(int64_t digits, int scale)
cdef int split_decimal(object number, int64_t* digits) noexcept
cdef object scaled(object digits, int scale)

# The parts of CPython's API that Cython does not declare, or not without counting references.

from cpython.ref cimport PyObject
from libc.stdint cimport uint64_t

ctypedef PyObject* Reference

cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(object text)
    void* PyUnicode_DATA(object text)
    void PyObject_GC_Track(void* container)
    void PyObject_GC_UnTrack(void* container)
    Reference borrow_from_list "PyList_GET_ITEM"(object items, Py_ssize_t index)
    void give_to_tuple "PyTuple_SET_ITEM"(Reference row, Py_ssize_t index, object value)

# An object, and the bytes that it was made from.
cdef struct Memo:
    uint64_t first
    uint64_t second
    uint64_t third
    Reference value

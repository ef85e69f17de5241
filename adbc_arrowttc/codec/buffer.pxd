from libc.string cimport memcpy

from adbc_arrowttc.codec.wire cimport Bytes, Output


cdef class Buffer:
    cdef Output data
    cdef Py_ssize_t size
    cdef Py_ssize_t capacity
    cdef Py_ssize_t expected
    cdef object memory

    cdef int grow(self, Py_ssize_t needed) except -1 nogil
    cdef object take(self)


cdef class HeapBuffer(Buffer):
    cdef int grow(self, Py_ssize_t needed) except -1 nogil


cdef int malformed(const char* kind, Bytes data, Py_ssize_t size) except -1 nogil
cdef int refuse(const char* problem) except -1 nogil


# Where `extra` more bytes, and SLACK, may be written. The caller then adds to `size`.
cdef inline Output room(Buffer buffer, Py_ssize_t extra) except NULL nogil:
    if buffer.size + extra >= buffer.capacity:
        buffer.grow(buffer.size + extra)
    return buffer.data + buffer.size


cdef inline Output extend(Buffer buffer, Py_ssize_t extra) except NULL nogil:
    cdef Output start = room(buffer, extra)
    buffer.size += extra
    return start


cdef inline int append(Buffer buffer, const void* data, Py_ssize_t size) except -1 nogil:
    memcpy(extend(buffer, size), data, size)
    return 0


cdef inline int append_byte(Buffer buffer, int byte) except -1 nogil:
    extend(buffer, 1)[0] = byte
    return 0

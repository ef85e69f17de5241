cimport cython


@cython.final
cdef class _State:
    cdef object connection, statement, handle, text, result, rowcount, factory, declared
    cdef bint is_result_lent, is_closed, is_factory_for_next, is_declared_for_next


cdef _State _state(cursor)
cdef _drop_result(_State state)
cdef _start(_State state, operation)
cdef _bind_row(_State state, parameters)
cdef _adopt(_State state, stream)
cdef _result(_State state, bint wants_rows)

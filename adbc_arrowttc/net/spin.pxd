cdef extern from *:
    """
    #ifdef _WIN32
    static int is_readable_now(int socket) { return 0; }
    #else
    #include <poll.h>
    #include <sched.h>
    static int is_readable_now(int socket) {
      struct pollfd entry = {socket, POLLIN, 0};
      sched_yield();  /* whoever else can use the processor has it first */
      return poll(&entry, 1, 0) != 0;
    }
    #endif
    """
    bint is_readable_now(int socket) nogil

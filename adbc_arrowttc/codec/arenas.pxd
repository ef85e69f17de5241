# Python takes the memory for small objects a megabyte at a time, and Linux then maps it a page at a
# time, as it is touched. For rows that are all kept, those faults take a third of the time. Between
# these two calls, which need the GIL and may nest, each new megabyte is mapped in one step.
cdef extern from *:
    """
    #ifdef __linux__
    #include <sys/mman.h>
    static PyObjectArenaAllocator usual_arenas;
    static int prefault_depth;
    static void* prefaulted_arena(void* context, size_t size) {
      void* arena = usual_arenas.alloc(context, size);
      if (arena) madvise(arena, size, 23); /* MADV_POPULATE_WRITE, which old kernels refuse */
      return arena;
    }
    static void start_prefaulting(void) {
      if (prefault_depth++) return;
      PyObject_GetArenaAllocator(&usual_arenas);
      PyObjectArenaAllocator ours = usual_arenas;
      ours.alloc = prefaulted_arena;
      PyObject_SetArenaAllocator(&ours);
    }
    static void stop_prefaulting(void) {
      if (!--prefault_depth) PyObject_SetArenaAllocator(&usual_arenas);
    }
    #else
    static void start_prefaulting(void) {}
    static void stop_prefaulting(void) {}
    #endif
    """
    void start_prefaulting()
    void stop_prefaulting()

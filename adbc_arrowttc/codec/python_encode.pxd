# How the values of one run are sent. NOTHING is for a run of NULLs.
cpdef enum Form:
    NOTHING, NUMBER, DOUBLE, BOOLEAN, TEXT, BYTES, DATE, TIMESTAMP, ZONED, DEFERRED

# Where a parameter's floats go.
cpdef enum Floats:
    UNASKED, TO_BINARY, TO_OTHER, UNSTORED, UNKNOWN

# Why `Collector.add` did not take a value.
cpdef enum Refusal:
    NONE, OTHER_FORM, NEEDS_TARGET

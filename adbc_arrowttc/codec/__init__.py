"""Compiled loops between Oracle's wire values and Arrow buffers.

Reading: `rows.RowScanner` finds the cells of a block of rows, then each column's `Builder`
converts its cells in one tight loop. Writing: an `Encoder` turns an Arrow array into Oracle
values, then `binds.write_rows` interleaves the columns. All of it runs without the GIL.

Python values enter through `python_encode`, which shares the encoders' routines, and leave through
`python_decode`, which reads the Arrow arrays that the builders have made.
"""

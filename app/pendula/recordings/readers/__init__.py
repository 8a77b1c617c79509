"""From a file's bytes to its tables. `recordings/reading.py` chooses the way: start there.

    text      --decoding.py--> str --delimited.py--> rows --+
                                                            +--grid.py--> Grid --tables.py--> tables
    workbook  --workbooks.py-----------------------> rows --+
    .trk      --decoding.py--> str --tracker.py---------------------------------------------> table
    .mat      --matlab.py-------------------------------------------------------------------> tables

`grid.py` asks `cells.py` what each cell's text stands for, and `tables.py` asks `headers.py` for
the columns' names and units.

To add a kind of file that has rows of cells, give its rows to `grid_of` and that to `tables_in`.
For any other kind, build `FoundTable`s, as `matlab.py` does. Check its size by `limits.py` before
the memory is taken. Then add its signature and its suffix in `reading.py`.
"""

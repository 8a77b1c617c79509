"""Saving pictures, films, pages, models and tables from the window.

Start with `form`, which has what the dialogs share, and `film_form`, which adds what those that
play have. `screenshots`, `film` and `playable`, for a web page and a model, are the dialogs.
`commands` has the exports that need none. The files themselves are made by `pendula.export`.

To add an export, write a function like `commands.export_table`, and give it an item in the File
menu in `window/menus.py`.
"""

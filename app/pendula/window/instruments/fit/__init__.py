"""The Fit tab: a recording's columns on one page, and the fit on the other.

Start with `study`, which works out in a thread all that the tab shows, and then `pane`, which
chooses the page. `columns` is the page on which columns are matched to the model. `fitting` is the
other, with the free values in `choices` and the table in `results`. `messages` has the lines above
both, and `graphs` their graphs.

To say something new about a recording, add a `MessageLine` in `messages.MessageList._lines_for`.
"""

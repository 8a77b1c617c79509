"""The tabs beside the view: the plots, and one for each instrument.

`dock` holds the `tabs`, and makes them only when they are first wanted, as pyqtgraph is slow to
import. Start reading at `base`, and then at `lyapunov`, which is the shortest instrument.

To add an instrument, subclass `base.Instrument`, with a `begin` that returns its work and a `draw`
that shows its results. List it in `tabs.InstrumentTabs` and in `INSTRUMENTS` in `window/menus.py`,
and add its title, in lower case, to the options of `instrument` in `experiment/settings.py`.
"""

"""Settings at which a system far from everyday sizes can be watched."""

from dataclasses import replace

from pendula.experiment.experiment import Experiment
from pendula.experiment.settings import Span


def paced(experiment: Experiment) -> Experiment:
    """Only what is still at its default is changed, and nothing in a moment that was saved."""
    if experiment.snapshot:
        return experiment
    tempo, scales, defaults = experiment.tempo, experiment.scales, experiment.defaults
    tables: dict[str, dict[str, object]] = {table: {} for table in defaults}

    def scale(table: str, name: str, factor: float) -> None:
        if (
            factor != 1
            and defaults[table][name]
            and experiment.table(table)[name] == defaults[table][name]
        ):
            tables[table][name] = defaults[table][name] * factor

    for table, name in (
        ("run", "speed"),
        ("run", "dt"),
        ("view", "trail_every"),
        ("map", "time"),
        ("map", "dt"),
    ):
        scale(table, name, tempo)
    sliders = dict(experiment.sliders)
    for name in scales.sizes if experiment.scene.spec else ():
        if scales.units[name] != 1:
            reach = 2 * max(scales.reach(name), 0.3 * scales.units[name])
            sliders.setdefault(name, (-reach, reach))
    if (first := next(iter(scales.sizes))) in sliders:
        scale("view", "offset", scales.units[first])
    for key, span in experiment.map.axes.items():
        if span == defaults["map"][key] and span.name in sliders.keys() - experiment.sliders.keys():
            tables["map"][key] = Span(span.name, *sliders[span.name])
    if sliders == experiment.sliders and not any(tables.values()):
        return experiment
    return replace(experiment.changed(**tables), sliders=sliders)

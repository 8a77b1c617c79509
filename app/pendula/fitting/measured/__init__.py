"""What was measured, in the model's terms.

Start with `measurement.Measurement`, which checks an experiment's [fit] against a recording. It
makes one `channels.Channel` for each matched column. `signals` finds what a column shows by itself,
and `residuals` sets a channel beside the model.

A new flaw of sensors is a test in `signals`, which `channels.make_channel` applies.
"""

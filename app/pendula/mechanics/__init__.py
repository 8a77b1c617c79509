"""Systems, declared values, the formula reader and the equations of motion."""

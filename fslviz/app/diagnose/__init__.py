"""The parts of `/diagnose`."""

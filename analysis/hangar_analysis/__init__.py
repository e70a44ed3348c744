"""Calibration, sweeps, plots and the HTML report, over the JSON of the `hangar` command."""

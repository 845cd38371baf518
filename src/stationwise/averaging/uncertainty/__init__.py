"""The 95% intervals, from an ensemble of simulated errors."""

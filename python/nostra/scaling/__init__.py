"""One variable at a time: the bases that it can be fitted on, and the curves that result."""

"""What a fit leaves behind: an intercept, terms and a link. It needs neither rows nor solvers."""

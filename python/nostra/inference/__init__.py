"""How sure a model is: the bootstrap, tests of its terms, and comparisons with other models."""

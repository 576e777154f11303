"""Trust: which accounts' ratings and visits are withheld, from what, and why."""

"""Matrix products, linear systems and the trapezoid rule."""

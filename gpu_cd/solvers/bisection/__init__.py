"""The best bisection: the x in {±1}^N with Σx = 0 that maximises Σ over edges of w x_u x_v."""

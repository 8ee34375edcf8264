# @package _global_
# The demo: six tests over a grid in all four parameters.
model:
  N: [150, 300]
  n: [10, 13, 16, 20, 25, 32, 40, 50, 63]
  p0: [0.05, 0.1]
  p1: [0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6]
tests: [total_degree, max_degree, degree_variance, w2_top, spectral, signed_triangles]
replicates: 500
store: results/quickstart

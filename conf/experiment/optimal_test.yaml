# @package _global_
# Every test against the likelihood ratio and the risk floor, at small N.
model:
  N: 24
  n: 6
  p0: 0.2
  p1: [0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]
tests: [likelihood_ratio, scan, search_scan, glr, adaptive_scan, combined, combined_unknown_p0,
  corrected_scan, clique_number, relaxed_scan, centered_relaxed_scan, sparse_eigenvalue, spectral,
  w2_top, signed_triangles, triangles, sgnq, densest_subgraph, densest_at_least, largest_component,
  max_degree, degree_variance, total_degree]
replicates: 2000
store: results/optimal_test

# @package _global_
# Table 1 with p0 known: the boundaries of the scan and of the total degree.
model:
  N: [100, 200, 400, 800]
  n: [10, 16, 25, 40, 63, 90, 130, 190, 280]
  p0: 0.1
tests: [total_degree, search_scan]
moves: 20000
boundary: p1
replicates: 1000
store: results/known_p0

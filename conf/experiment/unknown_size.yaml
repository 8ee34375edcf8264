# @package _global_
# The scan at the true size against the scan over a ladder of sizes (section 3.5).
model:
  N: 100
  n: [5, 6, 8, 10, 12]
  p0: 0.1
tests: [scan, adaptive_scan]
boundary: p1
replicates: 2000
store: results/unknown_size

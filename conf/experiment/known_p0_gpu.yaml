# @package _global_
# known_p0, at a size for a GPU node.
defaults:
  - known_p0
  - _self_

model:
  N: [200, 400, 800, 1600, 3200, 6400]
  n: [16, 25, 40, 63, 90, 130, 190, 280, 420, 640]
moves: 100000
replicates: 10000
store: results/known_p0_gpu

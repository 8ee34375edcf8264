# @package _global_
# polynomial_time, at a size for a GPU node.
defaults:
  - polynomial_time
  - _self_

model:
  N: [35, 50, 71, 100, 141, 200, 283, 400, 566, 800]
replicates: 10000
store: results/polynomial_time_gpu

# @package _global_
# optimal_test, at a size for a GPU node.
defaults:
  - optimal_test
  - _self_

model:
  N: 32
  n: 7
replicates: 20000
store: results/optimal_test_gpu

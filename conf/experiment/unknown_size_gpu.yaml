# @package _global_
# unknown_size, at a size for a GPU node.
defaults:
  - unknown_size
  - _self_

model:
  N: 250
  n: [5, 6, 8, 10]
replicates: 20000
store: results/unknown_size_gpu

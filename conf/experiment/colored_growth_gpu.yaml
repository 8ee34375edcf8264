# @package _global_
# colored_growth, at a size for a GPU node.
defaults:
  - colored_growth
  - _self_

model:
  N: [100, 300, 1000, 3000, 10000, 30000, 100000]
replicates: 5000
store: results/colored_growth_gpu

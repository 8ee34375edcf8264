# @package _global_
# clique_threshold, at a size for a GPU node.
defaults:
  - clique_threshold
  - _self_

model:
  N: [25, 50, 100, 200, 400, 800]
replicates: 2000
store: results/clique_threshold_gpu

# @package _global_
# A phase diagram over the rate of color 1 within communities, and of color 2 across them.
defaults:
  - override /model: colored

model:
  N: 300
  alpha: [[1, 1], [2, 1], [3, 1], [4, 1], [5, 1], [6, 1], [7, 1], [8, 1]]
  beta: [[1, 1], [1, 2], [1, 3], [1, 4], [1, 5], [1, 6], [1, 7], [1, 8]]
estimators: [ml, color_blind]
replicates: 100
store: results/colored_phase

# @package _global_
# The colored threshold as N grows. The divergence runs from 0.5 to 3; color 2 is noise.
defaults:
  - override /model: colored

model:
  N: [100, 300, 1000, 3000, 10000]
  alpha:
    - [2.914, 1]
    - [3.482, 1]
    - [4.000, 1]
    - [4.486, 1]
    - [4.949, 1]
    - [5.396, 1]
    - [5.828, 1]
    - [6.250, 1]
    - [6.662, 1]
    - [7.067, 1]
    - [7.464, 1]
  beta: [1, 1]
estimators: [ml, color_blind]
budget: 1  # no certificates
replicates: 200
store: results/colored_growth

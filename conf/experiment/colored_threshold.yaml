# @package _global_
# Recovery against the divergence, which runs from 0.5 to 3 and is split evenly over two colors.
defaults:
  - override /model: colored

model:
  N: [200, 400, 1000]
  alpha:
    - [2.25, 2.25]
    - [2.6, 1.926]
    - [2.914, 1.672]
    - [3.206, 1.463]
    - [3.482, 1.286]
    - [3.746, 1.133]
    - [4.0, 1.0]
    - [4.246, 0.882]
    - [4.486, 0.778]
    - [4.72, 0.685]
    - [4.949, 0.601]
  beta: [1, 4]
replicates: 100
store: results/colored_threshold

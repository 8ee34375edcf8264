# A clique of n nodes, planted in G(N, p0).
defaults:
  - planted
  - _self_

n: 12
p0: 0.5
p1: 1.0

# A community of n nodes with density p1, planted in G(N, p0). Any value may be a list.
name: planted
N: 200
n: 20
p0: 0.1
p1: 0.4
fixed_total_degree: false  # true lowers the background so that the expected edge count stays

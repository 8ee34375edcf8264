# Two equal communities. Color i joins a pair with probability alpha[i] log N / N within one,
# and beta[i] log N / N across. N may be a list, and alpha and beta lists of lists.
name: colored
N: 400
alpha: [6, 1]
beta: [1, 4]

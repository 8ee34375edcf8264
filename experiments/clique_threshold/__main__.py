"""The clique threshold: Theorem 1 and Proposition 1."""

import numpy as np
import pandas as pd
from scipy import optimize

from experiments import study
from gpu_cd.report import style
from gpu_cd.theory import quantities as q


def first_moment(N: int, p0: float) -> float:
    """The n at which G(N, p0) expects one n-clique."""
    return optimize.brentq(lambda n: q.log_expected_cliques(q.Point(N, n, p0, 1, p0)), 2, N - 1)


this = study.Study()
table = this.run()
table["first_moment"] = list(map(first_moment, table["N"], table["p0"]))
figure, (axes,) = study.panels(1, "The least clique that is detected with power 1/2")
handles, fits = study.draw(axes, table, "N", "boundary", "p0"), []
for index, (p0, rows) in enumerate(table.groupby("p0")):
    look = {"color": style.COLORS[index], "linewidth": 0.8}
    x, expected = np.log(rows["N"]) / np.log(1 / p0), rows["first_moment"]
    axes.plot(rows["N"], expected, "--", rows["N"], 2 * x, ":", **look)
    fit = study.slope(x, rows["boundary"], rows["boundary_low"] - 0.5, rows["boundary_high"] + 0.5)
    predicted = {"asymptotic": 2, "formula": study.slope(x, *3 * [expected])["measured"]}
    fits.append({"boundary": f"n, p0={p0}", "against": "log N / log(1/p0)", **fit, **predicted})
handles = {f"$p_0$ = {p0}": handle for p0, handle in handles.items()}
for name, dashes in (("one clique expected", "--"), (r"$2\log N/\log(1/p_0)$", ":")):
    (handles[name],) = axes.plot([], [], dashes, **study.THEORY)
axes.set(yscale="linear", ylabel="clique size $n$")
study.legend(figure, handles, 3)
columns = ["N", "p0", "boundary", "boundary_low", "boundary_high", "first_moment"]
this.save(figure, table=table[columns], exponents=pd.DataFrame(fits))

"""Every test against the optimal likelihood ratio and the risk floor, at small N."""

import pandas as pd

from experiments import study
from gpu_cd.report import style
from gpu_cd.theory import quantities as q

DRAWN = ("likelihood_ratio", "scan", "combined", "relaxed_scan", "spectral", "total_degree")

this = study.Study()
table = this.run()
sizes = this.run(
    "boundary", "boundary=p1", "model.n=[6,7,8,10]", "model.N=24", "tests=[likelihood_ratio,scan]"
)
risks = table.pivot_table("min_risk", "test", "p1")
excess = risks.sub(risks.loc["likelihood_ratio"]).mean(axis=1).sort_values()
floor = table.groupby("p1")["risk_floor"].first()
title = f"$N$ = {table['N'][0]}, $n$ = {table['n'][0]}, $p_0$ = 0.2"
figure, (left, right) = study.panels(2, title, 3)
handles = {
    test: left.plot(risks.loc[test], **style.line_look(k))[0] for k, test in enumerate(DRAWN)
}
(handles["risk floor"],) = left.plot(floor, "--", **study.THEORY)
left.set(xlabel="$p_1$", ylabel="risk at the best threshold")
right.barh(excess.index[::-1], excess[::-1], color=style.COLORS[0])
right.set(xlabel="mean risk above the likelihood ratio's")
right.tick_params(axis="y", labelsize=7.5)
study.legend(figure, handles, 4)
fits = [
    study.exponent(f"R of {test}", rows, "n", 0, study.formula(rows, q.scan_ratio, 1))
    for test, rows in sizes.groupby("test")
]
summary = pd.concat([risks.loc[excess.index], floor.to_frame("risk floor").T]).assign(excess=excess)
this.save(figure, table=summary.rename_axis("test").reset_index(), exponents=pd.DataFrame(fits))

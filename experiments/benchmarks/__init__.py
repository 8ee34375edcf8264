"""gpu_cd beside its fastest peers. Run `python -m experiments.benchmarks --help`."""

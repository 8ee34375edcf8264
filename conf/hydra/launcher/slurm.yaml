# A Slurm array with one GPU for each job. A job that is preempted or times out is requeued.
defaults:
  - slurm_cpu

gres: gpu:1

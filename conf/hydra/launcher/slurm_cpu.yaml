# A Slurm array without GPUs. A job that is preempted or times out is requeued.
defaults:
  - submitit_slurm

cpus_per_task: 8
mem_gb: 16
timeout_min: 240
max_num_timeout: 100
additional_parameters:
  requeue: true

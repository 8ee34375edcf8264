# Jobs side by side on one machine: one for each GPU, or without a GPU one for each core.
defaults:
  - joblib

n_jobs: ${gpu_cd.workers:}
batch_size: 1

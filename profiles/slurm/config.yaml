# walklab run OVERRIDE... -- --profile profiles/slurm
# Needs the `slurm` extra, and a results folder that the nodes share.
executor: slurm
jobs: 100          # Slurm jobs at a time
latency-wait: 60   # seconds for a receipt to appear on a networked file system
retries: 1         # a job that is pre-empted or runs out of time goes on from its stored cases
slurm-init-seconds-before-status-checks: 5
# Rules declare their own threads, memory and run time. Add what your cluster asks for:
# default-resources:
#   slurm_partition: standard
#   slurm_account: my-account

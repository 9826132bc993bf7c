# About two minutes, for a Slurm prolog. DCGM's first level tests no hardware, so its item is a SKIP.
stress_duration: 20
gemm_duration: 1
corruption_duration: 10
training_duration: 3
rdma_duration: 0.25
nccl_stepfactor: 2048
dcgm_level: 1
dcgm_timeout: 120

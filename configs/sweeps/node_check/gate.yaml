# What --gate measures, in a few seconds.
only: [info, health, memory, nvlink, compute, nccl, rdma, host]
brief: true
gemm_duration: 0.3
nccl_stepfactor: 2048

name: a100-sxm
description: Published limits for healthy nodes of 8 A100 SXM
gpu: a100-sxm
automatic: true
limits:
  - {test: allreduce, nodes: 1-2, gpus_per_node: 8, min: 185, unit: GB/s, statistic: peak, from_size: 4G,
     follows_run: true, for_rails: 8x200, tolerance: 0%, source: "published: oracle-quickstart/oci-hpc, healthchecks role"}
  - {test: allreduce, nodes: 1, gpus_per_node: 8, min: 228, unit: GB/s, statistic: 16G,
     follows_run: true, tolerance: 0%, source: "published: Azure/azurehpc-health-checks, conf/nd96*.conf"}
  - {test: ib_write_bw, min: 180, unit: Gb/s, from_size: 64K, follows_run: true, for_rails: 8x200,
     tolerance: 0%, source: "published: Azure/azurehpc-health-checks, conf/nd96*.conf (GPUDirect)"}
  # node_check
  - &sheet {test: gpu_memory, min: 39, unit: GiB, source: "published: the datasheet"}
  - {<<: *sheet, test: rail_rate, min: 200, unit: Gb/s, follows_run: true, for_rails: 8x200}
  - {test: peer_bandwidth, min: 238, unit: GB/s, source: "published: Azure/azurehpc-health-checks, conf/nd96*.conf"}
  - &floor {test: [hbm_read, hbm_write, hbm_copy], min: 1173, unit: GB/s,
            source: "derived: Shakedown's floor for a healthy node"}
  - {<<: *floor, test: gemm_fp64, min: 15, unit: TFLOPS}
  - {<<: *floor, test: gemm_fp32, min: 15, unit: TFLOPS}
  - {<<: *floor, test: gemm_tf32, min: 100, unit: TFLOPS}
  - {<<: *floor, test: gemm_fp16, min: 210, unit: TFLOPS}
  - {<<: *floor, test: gemm_bf16, min: 210, unit: TFLOPS}
  - {<<: *floor, test: gemm_int8, min: 300, unit: TOPS, floor: true}
  - {<<: *floor, test: stress_tflops, min: 200, unit: TFLOPS}
  - &own {test: [host_to_device, device_to_host], min: 18, unit: GB/s, source: "derived: Shakedown's floor for a healthy node"}
  - {<<: *own, test: allreduce, program: node_check, gpus_per_node: 8, min: 185, statistic: peak, follows_run: true}
  - {<<: *own, test: training_tflops, min: 130, unit: TFLOPS, floor: true}
  - {test: [temperature, stress_temperature], max: 87, unit: C, source: "derived: Shakedown's floor for a healthy node"}

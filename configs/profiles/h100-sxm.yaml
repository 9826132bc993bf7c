name: h100-sxm
description: Published limits for healthy nodes of 8 H100 SXM
gpu: h100-sxm
automatic: true
limits:
  - {test: allreduce, nodes: 1-2, gpus_per_node: 8, min: 440, unit: GB/s, statistic: peak, from_size: 4G,
     follows_run: true, for_rails: 8x400, tolerance: 0%, source: "published: oracle-quickstart/oci-hpc, healthchecks role"}
  - {test: allreduce, nodes: 1, gpus_per_node: 8, min: 460, unit: GB/s, statistic: 16G,
     follows_run: true, tolerance: 0%, source: "published: Azure/azurehpc-health-checks, conf/nd96*.conf"}
  - {test: ib_write_bw, min: 380, unit: Gb/s, from_size: 64K, follows_run: true, for_rails: 8x400,
     tolerance: 0%, source: "published: Azure/azurehpc-health-checks, conf/nd96*.conf (GPUDirect)"}
  # node_check
  - &sheet {test: gpu_memory, min: 79, unit: GiB, source: "published: the datasheet"}
  - {<<: *sheet, test: rail_rate, min: 400, unit: Gb/s, follows_run: true, for_rails: 8x400}
  - {test: peer_bandwidth, min: 335, unit: GB/s, source: "published: Azure/azurehpc-health-checks, conf/nd96*.conf"}
  - &floor {test: [hbm_read, hbm_write, hbm_copy], min: 2600, unit: GB/s,
            source: "measured: about 80% of what healthy cards sustained"}
  - {<<: *floor, test: gemm_fp64, min: 45, unit: TFLOPS}
  - {<<: *floor, test: gemm_fp32, min: 42, unit: TFLOPS}
  - {<<: *floor, test: gemm_tf32, min: 290, unit: TFLOPS}
  - {<<: *floor, test: gemm_fp16, min: 540, unit: TFLOPS}
  - {<<: *floor, test: gemm_bf16, min: 560, unit: TFLOPS}
  - {<<: *floor, test: gemm_fp8, min: 1050, unit: TFLOPS}
  - {<<: *floor, test: gemm_int8, min: 1050, unit: TOPS}
  - {<<: *floor, test: stress_tflops, min: 520, unit: TFLOPS}
  - &own {test: [host_to_device, device_to_host], min: 32, unit: GB/s, source: "derived: Shakedown's floor for a healthy node"}
  - {<<: *own, test: allreduce, program: node_check, gpus_per_node: 8, min: 400, statistic: peak, follows_run: true}
  - {<<: *own, test: training_tflops, min: 350, unit: TFLOPS}
  - {test: [temperature, stress_temperature], max: 87, unit: C, source: "derived: Shakedown's floor for a healthy node"}

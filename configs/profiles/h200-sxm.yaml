name: h200-sxm
description: Published limits for healthy nodes of 8 H200 SXM
extends: sxm-base
automatic: true
hardware:
  pci_ids: ["10de:2335"]
  gpu_names: [H200]
  gpus_per_node: 8
  nvlink_gb_s: 450
  nvlink_reduces: true
  pcie_gb_s: 63
  rails: 8x400
limits:
  - {test: allreduce, nodes: 1-2, gpus_per_node: 8, min: 440, unit: GB/s, statistic: peak, from_size: 4G,
     follows_run: true, for_rails: 8x400, tolerance: 0%, source: "oracle-quickstart/oci-hpc, healthchecks role"}
  - {test: allreduce, nodes: 1, gpus_per_node: 8, min: 431, unit: GB/s, statistic: 16G,
     follows_run: true, tolerance: 0%, source: "Azure/azurehpc-health-checks, conf/nd96*.conf"}
  - {test: ib_write_bw, min: 360, unit: Gb/s, from_size: 64K, follows_run: true, for_rails: 8x400,
     tolerance: 0%, source: "Azure/azurehpc-health-checks, conf/nd96*.conf (GPUDirect)"}
  # node_check
  - &sheet {test: pcie_generation, min: 5, source: the datasheet}
  - {<<: *sheet, test: nvlink_active, min: 18}
  - {<<: *sheet, test: gpu_memory, min: 139, unit: GiB}
  - {<<: *sheet, test: power_limit, min: 700, unit: W}
  - {<<: *sheet, test: rail_rate, min: 400, unit: Gb/s, follows_run: true, for_rails: 8x400}
  - {test: peer_bandwidth, min: 335, unit: GB/s, source: "Azure/azurehpc-health-checks, conf/nd96*.conf"}
  - &floor {test: [hbm_read, hbm_write, hbm_copy], min: 3600, unit: GB/s, source: "Shakedown's floor for a healthy node"}
  - {<<: *floor, test: [host_to_device, device_to_host], min: 32}
  - {<<: *floor, test: allreduce, program: node_check, gpus_per_node: 8, min: 400, statistic: peak, follows_run: true}
  - {<<: *floor, test: gemm_fp64, min: 45, unit: TFLOPS}
  - {<<: *floor, test: gemm_fp32, min: 42, unit: TFLOPS}
  - {<<: *floor, test: gemm_tf32, min: 290, unit: TFLOPS}
  - {<<: *floor, test: gemm_fp16, min: 540, unit: TFLOPS}
  - {<<: *floor, test: gemm_bf16, min: 560, unit: TFLOPS}
  - {<<: *floor, test: gemm_fp8, min: 1050, unit: TFLOPS}
  - {<<: *floor, test: gemm_int8, min: 1050, unit: TOPS}
  - {<<: *floor, test: stress_tflops, min: 520, unit: TFLOPS}
  - {<<: *floor, test: training_tflops, min: 350, unit: TFLOPS}

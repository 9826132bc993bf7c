name: a100-sxm
description: Published limits for healthy nodes of 8 A100 SXM
extends: sxm-base
automatic: true
hardware:
  pci_ids: ["10de:20b0", "10de:20b2"]
  gpu_names: ["A100-SXM*"]
  gpus_per_node: 8
  nvlink_gb_s: 300
  nvlink_reduces: false
  pcie_gb_s: 31.5
  rails: 8x200
limits:
  - {test: allreduce, nodes: 1-2, gpus_per_node: 8, min: 185, unit: GB/s, statistic: peak, from_size: 4G,
     follows_run: true, for_rails: 8x200, tolerance: 0%, source: "oracle-quickstart/oci-hpc, healthchecks role"}
  - {test: allreduce, nodes: 1, gpus_per_node: 8, min: 228, unit: GB/s, statistic: 16G,
     follows_run: true, tolerance: 0%, source: "Azure/azurehpc-health-checks, conf/nd96*.conf"}
  - {test: ib_write_bw, min: 180, unit: Gb/s, from_size: 64K, follows_run: true, for_rails: 8x200,
     tolerance: 0%, source: "Azure/azurehpc-health-checks, conf/nd96*.conf (GPUDirect)"}
  # node_check
  - &sheet {test: pcie_generation, min: 4, source: the datasheet}
  - {<<: *sheet, test: nvlink_active, min: 12}
  - {<<: *sheet, test: gpu_memory, min: 39, unit: GiB}
  - {<<: *sheet, test: power_limit, min: 400, unit: W}
  - {<<: *sheet, test: rail_rate, min: 200, unit: Gb/s, follows_run: true, for_rails: 8x200}
  - {test: peer_bandwidth, min: 238, unit: GB/s, source: "Azure/azurehpc-health-checks, conf/nd96*.conf"}
  - &floor {test: [hbm_read, hbm_write, hbm_copy], min: 1173, unit: GB/s, source: "Shakedown's floor for a healthy node"}
  - {<<: *floor, test: [host_to_device, device_to_host], min: 18}
  - {<<: *floor, test: allreduce, program: node_check, gpus_per_node: 8, min: 185, statistic: peak, follows_run: true}
  - {<<: *floor, test: gemm_fp64, min: 15, unit: TFLOPS}
  - {<<: *floor, test: gemm_fp32, min: 15, unit: TFLOPS}
  - {<<: *floor, test: gemm_tf32, min: 100, unit: TFLOPS}
  - {<<: *floor, test: gemm_fp16, min: 210, unit: TFLOPS}
  - {<<: *floor, test: gemm_bf16, min: 210, unit: TFLOPS}
  - {<<: *floor, test: gemm_int8, min: 300, unit: TOPS}
  - {<<: *floor, test: stress_tflops, min: 200, unit: TFLOPS}
  - {<<: *floor, test: training_tflops, min: 130, unit: TFLOPS}

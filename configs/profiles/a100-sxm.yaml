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
     tolerance: 0%, source: "oracle-quickstart/oci-hpc, healthchecks role"}
  - {test: allreduce, nodes: 1, gpus_per_node: 8, min: 228, unit: GB/s, statistic: 16G,
     tolerance: 0%, source: "Azure/azurehpc-health-checks, conf/nd96*.conf"}
  - {test: ib_write_bw, min: 180, unit: Gb/s, from_size: 64K,
     tolerance: 0%, source: "Azure/azurehpc-health-checks, conf/nd96*.conf (GPUDirect)"}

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
     tolerance: 0%, source: "oracle-quickstart/oci-hpc, healthchecks role"}
  - {test: allreduce, nodes: 1, gpus_per_node: 8, min: 431, unit: GB/s, statistic: 16G,
     tolerance: 0%, source: "Azure/azurehpc-health-checks, conf/nd96*.conf"}
  - {test: ib_write_bw, min: 360, unit: Gb/s, from_size: 64K,
     tolerance: 0%, source: "Azure/azurehpc-health-checks, conf/nd96*.conf (GPUDirect)"}

name: h100-pdf
description: A vendor's acceptance sheet for two nodes of 8 H100 SXM, as written
caution: >-
  These limits are kept as written. The two 2x8 targets need more than four 400G rails, and some
  single-node limits reject a healthy H100. h100-sxm has published limits for healthy machines.
hardware:
  pci_ids: ["10de:2330"]
  gpu_names: [H100 80GB HBM3, "H100-SXM*", "H100 SXM*"]
  gpus_per_node: 8
  nvlink_gb_s: 450
  nvlink_reduces: true
  pcie_gb_s: 63
required_items: [info, health, memory, nvlink, dcgm, compute, nccl, stress, rdma, training]
limits:
  - &sheet
    {test: allreduce, nodes: 2, gpus_per_node: 1, min: 48.90, unit: GB/s, statistic: peak, from_size: 1G,
     tolerance: 0%, required: true, source: "published: the vendor's sheet"}
  - {<<: *sheet, gpus_per_node: 2, min: 136.93}
  - {<<: *sheet, gpus_per_node: 4, min: 335.48}
  - {<<: *sheet, gpus_per_node: 8, min: 491.84}
  - {<<: *sheet, test: alltoall, gpus_per_node: 1, min: 27.25}
  - {<<: *sheet, test: alltoall, gpus_per_node: 2, min: 54.41}
  - {<<: *sheet, test: alltoall, gpus_per_node: 4, min: 73.73}
  - {<<: *sheet, test: alltoall, gpus_per_node: 8, min: 76.54}

  - &node
    {test: [allreduce, allgather, reducescatter], nodes: 1, gpus_per_node: 8, min: 405, unit: GB/s,
     statistic: 2G, tolerance: 0%, source: "published: the owners' single-node script: a share of 900 GB/s"}
  - {<<: *node, test: [broadcast, sendrecv], min: 360}
  - {<<: *node, test: alltoall, min: 315}

  - {<<: *node, program: node_check, statistic: 1M}
  - {<<: *node, program: node_check, statistic: 1M, test: [broadcast, sendrecv], min: 360}
  - {<<: *node, program: node_check, statistic: 1M, test: alltoall, min: 315}
  - {test: [ib_write_bw, ib_read_bw], min: 47, unit: GB/s, from_size: 64K, tolerance: 0%, required: true,
     source: "published: the vendor's sheet"}
  - {test: ib_write_lat, max: 2.0, unit: us, tolerance: 0%, required: true, source: "published: the vendor's sheet"}
  - {test: ib_read_lat, max: 3.5, unit: us, tolerance: 0%, required: true, source: "published: the vendor's sheet"}
  - &script {test: gemm_fp32_burst, min: 54, unit: TFLOPS, source: "published: the owners' single-node script"}
  - {<<: *script, test: gemm_tf32_burst, min: 444}
  - {<<: *script, test: gemm_fp16_burst, min: 734}
  - {<<: *script, test: gemm_bf16_burst, min: 745}
  - {<<: *script, test: gemm_fp8_burst, min: 1400}
  - {<<: *script, test: stress_duration, min: 1800, unit: s}
  - {<<: *script, test: port_rate, min: 400, unit: Gb/s}
  - {test: dcgm_level, min: 3, source: "published: the owners' single-node script"}
  - &most {test: gemm_spread, max: 3, unit: "%", source: "published: the owners' single-node script"}
  - {<<: *most, test: stress_power_cap, max: 0}
  - {<<: *most, test: stress_temperature, max: 85, unit: C}
  - {<<: *most, test: stress_temperature_spread, max: 5, unit: C}
  # The owners give no figures for these items, so they have those of h100-sxm.
  - &card {test: pcie_generation, min: 5, source: "published: the datasheet"}
  - {<<: *card, test: pcie_width, min: 16}
  - {<<: *card, test: nvlink_active, min: 18}
  - {<<: *card, test: gpu_memory, min: 79, unit: GiB}
  - {<<: *card, test: power_limit, min: 700, unit: W}
  - {test: peer_bandwidth, min: 335, unit: GB/s, source: "published: Azure/azurehpc-health-checks, conf/nd96*.conf"}
  - &floor {test: [hbm_read, hbm_write, hbm_copy], min: 2600, unit: GB/s, source: "derived: Shakedown's floor for a healthy node"}
  - {<<: *floor, test: [host_to_device, device_to_host], min: 32}
  - {<<: *floor, test: pattern_coverage, min: 80, unit: "%"}
  - {<<: *floor, test: training_tflops, min: 350, unit: TFLOPS}

name: node-base
description: What holds for any GPU node. The other bases extend it
collapse_fails: true
limits:
  - {test: [ib_write_bw, ib_read_bw, ib_send_bw], share_of_ceiling: 70%, from_size: 64K, follows_run: true, tolerance: 0%,
     source: "derived: Shakedown's floor for shapes with no published limit"}

  # node_check. sw_power_cap is normal under full load, so it has no limit.
  - &node {test: gemm_spread, max: 12, unit: "%", source: "derived: Shakedown's floor for a healthy node"}
  - {<<: *node, test: stress_temperature_spread, max: 25, unit: C}
  - {<<: *node, test: training_jitter, max: 15}
  - {test: pattern_coverage, min: 80, unit: "%", source: "derived: Shakedown's floor for a healthy node"}

name: sxm-base
description: Extend it with the hardware of an 8-GPU NVSwitch machine that the catalogue lacks
extends: nvlink-base
required:
  - {test: allreduce, gpus_per_node: 8}
limits:
  - {test: [temperature, stress_temperature], max: 87, unit: C, source: "derived: Shakedown's floor for a healthy node"}
  - {test: nvlink_speed, min: 25, unit: GB/s, source: "derived: Shakedown's floor for a healthy node"}
  - {test: pcie_width, min: 16, source: "published: the datasheet"}

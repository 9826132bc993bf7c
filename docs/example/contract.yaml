name: Hall B contract
extends: h100-sxm
hardware: {rails: 8x400, oversubscription: "1:1"}
limits:
  - {test: allreduce, shape: 2x8, min: 460 GB/s, tolerance: 3%, required: true, clause: 3.2}
  - {test: ib_write_bw, min: 380 Gb/s, required: true, clause: 4.1}
  - {test: gemm_bf16, min: 620 TFLOPS, required: true, clause: 5.1}

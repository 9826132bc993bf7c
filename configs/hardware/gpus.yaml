# The GPUs that Shakedown knows. Ceilings and default limits derive from these entries; docs/hardware.md says how.
#
#   profile            The name of its profile. Entries that share one get the weaker of each figure.
#   names, pci_ids     As the driver reports them, less "NVIDIA ". A final * matches any ending.
#   form               sxm: eight on a board with NVSwitches. superchip: beside a Grace. card: in a PCIe slot.
#   nvlink             switch; direct, where a node's GPUs are linked to each other; optional, with bridges; or none.
#   nvls               Its NVSwitches can reduce.
#   four_gpu_board     It is also sold as four GPUs that are linked directly, which get the profile NAME-x4.
#
# Every other key is a figure, written [value, source]. Rates are for one direction, and products are dense. A figure
# that is left out, or is `none`, gives no limit.
#
#   gpus_per_node, memory_mib, memory_tb_s, power_w, pcie_generation, bf16_tflops, fp8_tflops, fp4_tflops
#   nvlinks, nvlink_gb_s         How many links, and the payload rate of each.
#   cpu_link_gb_s                NVLink-C2C, where that and not PCIe is its way to the CPU.
#   domain_nodes                 How many nodes one rack joins by NVLink.
#   rails, rail_gbit_s           The network that it is usually sold with.
#   allreduce_gb_s, ring_gb_s    Measured on eight GPUs, with NVLS and without. For a card, over PCIe.
#   from_host_gb_s               Measured.
#   best_bf16_tflops, best_fp8_tflops, best_fp4_tflops   The best products that were measured.

sources:
  driver: NVIDIA/open-gpu-kernel-modules, README.md of 595.45  # Every name and PCI id.
  smi: nvidia-smi's output in NVIDIA/k8s-test-infra
  seen: nvidia-smi's output and specifications in several public repositories
  stas: stas00/ml-engineering
  specs: winston-zhang-orz/gpu-specs
  sichek: scitix/sichek
  reseller: a reseller's sheet, aiminingco.com
  infersim: alibaba/InferSim
  openmetal: allenai/OLMo-core issue 810, and openmetal.io
  dynamo: ai-dynamo/aiconfigurator
  azure: Azure/AI-benchmarking-guide
  azure_checks: Azure/azurehpc-health-checks
  azure_racks: Azure/ai-infrastructure-on-azure
  oracle: oracle-quickstart/oci-hpc-oke
  superbench: microsoft/superbenchmark
  fryer: huggingface/gpu-fryer
  own: node_check on an H100 SXM
  sibling: assumed from another product with the same chip

gpus:
  - &a100
    profile: a100-sxm
    names: [A100-SXM4-40GB, "A100-SXM*"]
    pci_ids: ["10de:20b0"]
    form: sxm
    nvlink: switch
    four_gpu_board: true
    gpus_per_node: [8, stas]
    memory_mib: [40960, smi]
    memory_tb_s: [1.555, specs]
    bf16_tflops: [312, stas]
    best_bf16_tflops: [270, fryer]
    power_w: [400, smi]
    nvlinks: [12, stas]
    nvlink_gb_s: [25, stas]
    pcie_generation: [4, smi]
    rails: [8, azure_checks]
    rail_gbit_s: [200, azure_checks]
  - {<<: *a100, names: [A100-SXM4-80GB], pci_ids: ["10de:20b2"], memory_mib: [81920, seen], memory_tb_s: [2.039, specs]}
  - {profile: a100-pcie-80gb, names: [A100 80GB PCIe, A100-PCIE-80GB], pci_ids: ["10de:20b5"], form: card,
     nvlink: optional, memory_mib: [81920, specs], memory_tb_s: [1.935, specs], bf16_tflops: [312, stas],
     power_w: [300, specs], pcie_generation: [4, specs], nvlinks: [12, sibling], nvlink_gb_s: [25, sibling]}
  - {profile: a100-pcie-40gb, names: [A100-PCIE-40GB], pci_ids: ["10de:20f1"], form: card, nvlink: optional,
     memory_mib: [40960, sibling], memory_tb_s: [1.555, sibling], bf16_tflops: [312, sibling], pcie_generation: [4, sibling],
     nvlinks: [12, sibling], nvlink_gb_s: [25, sibling]}
  - &a800
    {profile: a800-sxm-80gb, names: [A800-SXM4-80GB], pci_ids: ["10de:20f3"], form: sxm, nvlink: switch,
     gpus_per_node: [8, sichek], memory_mib: [81920, seen], memory_tb_s: [2.039, sibling], bf16_tflops: [312, sibling],
     nvlinks: [8, sichek], nvlink_gb_s: [25, sibling], pcie_generation: [4, sibling], best_bf16_tflops: [270, sibling]}
  - {<<: *a800, profile: a800-sxm-40gb, names: [A800-SXM4-40GB], pci_ids: ["10de:20bd"], memory_mib: [40960, sibling],
     memory_tb_s: [1.555, sibling]}
  - {profile: a800-pcie, names: [A800 80GB PCIe], pci_ids: ["10de:20f5"], form: card, nvlink: optional,
     memory_mib: [81920, sibling], memory_tb_s: [1.935, sibling], bf16_tflops: [312, sibling], pcie_generation: [4, sibling]}

  - &h100
    profile: h100-sxm
    names: [H100 80GB HBM3, "H100-SXM*", "H100 SXM*"]
    pci_ids: ["10de:2330"]
    form: sxm
    nvlink: switch
    nvls: true
    four_gpu_board: true
    gpus_per_node: [8, smi]
    memory_mib: [81559, smi]
    memory_tb_s: [3.35, stas]
    bf16_tflops: [989, stas]
    fp8_tflops: [1979, stas]
    best_bf16_tflops: [815, own]
    best_fp8_tflops: [1548, own]
    power_w: [700, smi]
    nvlinks: [18, stas]
    nvlink_gb_s: [25, stas]
    pcie_generation: [5, smi]
    rails: [8, azure_checks]
    rail_gbit_s: [400, azure_checks]
  - {<<: *h100, profile: h200-sxm, names: [H200], pci_ids: ["10de:2335"], gpus_per_node: [8, stas],
     memory_mib: [143771, seen], memory_tb_s: [4.8, stas], power_w: [700, stas], pcie_generation: [5, stas],
     best_bf16_tflops: [815, sibling], best_fp8_tflops: [1548, sibling]}
  - {profile: h100-pcie, names: [H100 PCIe], pci_ids: ["10de:2331"], form: card, nvlink: optional,
     memory_mib: [81559, seen], memory_tb_s: [2.0, specs], bf16_tflops: [756, stas], fp8_tflops: [1513, stas],
     power_w: [350, specs], pcie_generation: [5, specs], nvlinks: [12, sibling], nvlink_gb_s: [25, sibling]}
  - {profile: h100-nvl, names: [H100 NVL], pci_ids: ["10de:2321"], form: card, nvlink: optional,
     memory_mib: [95830, seen], memory_tb_s: [3.9, reseller], bf16_tflops: [835, seen], power_w: [400, reseller],
     nvlinks: [12, reseller], nvlink_gb_s: [25, reseller], pcie_generation: [5, sibling]}
  - {profile: h200-nvl, names: [H200 NVL], pci_ids: ["10de:233b"], form: card, nvlink: optional,
     memory_mib: [143771, seen], memory_tb_s: [4.8, stas], bf16_tflops: [835, openmetal], power_w: [600, openmetal],
     pcie_generation: [5, sibling]}
  - {profile: h800-sxm, names: [H800], pci_ids: ["10de:2324"], form: sxm, nvlink: switch, nvls: true,
     gpus_per_node: [8, infersim], memory_mib: [81559, seen], memory_tb_s: [3.35, infersim], bf16_tflops: [989, infersim],
     fp8_tflops: [1979, infersim], nvlinks: [8, infersim], nvlink_gb_s: [25, infersim], pcie_generation: [5, sibling],
     best_bf16_tflops: [815, sibling], best_fp8_tflops: [1548, sibling]}
  - {profile: h800-pcie, names: [H800 PCIe], pci_ids: ["10de:2322"], form: card, nvlink: optional,
     memory_mib: [81559, sibling], memory_tb_s: [2.0, sibling], bf16_tflops: [756, sibling], fp8_tflops: [1513, sibling],
     pcie_generation: [5, sibling]}
  - {profile: h800-nvl, names: [H800 NVL], pci_ids: ["10de:233a"], form: card, nvlink: optional,
     memory_mib: [95830, sibling], memory_tb_s: [3.9, sibling], bf16_tflops: [835, sibling], pcie_generation: [5, sibling]}
  # Its power is given as 400 W and as 500 W.
  - &h20
    {profile: h20, names: [H20], pci_ids: ["10de:2329"], form: sxm, nvlink: switch, nvls: true,
     gpus_per_node: [8, infersim], memory_mib: [97871, seen], memory_tb_s: [4.0, infersim], bf16_tflops: [148, infersim],
     fp8_tflops: [296, infersim], power_w: [400, seen], nvlinks: [18, infersim], nvlink_gb_s: [25, infersim],
     pcie_generation: [5, sibling]}
  - {<<: *h20, profile: h20-3e, names: [H20-3e], pci_ids: ["10de:232c"], memory_mib: [143771, sibling],
     memory_tb_s: [4.0, sibling], bf16_tflops: [148, sibling], fp8_tflops: [296, sibling], power_w: [400, sibling]}
  # Sold one, two and four to a node. Its 900 W include the CPU's, so they set no limit for the GPU.
  - {profile: gh200, names: [GH200 480GB, GH200 120GB], pci_ids: ["10de:2342"], form: superchip, nvlink: direct,
     memory_mib: [97871, seen], memory_tb_s: [4.0, stas], bf16_tflops: [989, stas], fp8_tflops: [1979, stas],
     nvlinks: [18, stas], nvlink_gb_s: [25, stas], cpu_link_gb_s: [450, stas], from_host_gb_s: [295, superbench],
     best_bf16_tflops: [815, sibling], best_fp8_tflops: [1548, sibling]}
  - {profile: gh200-144gb, names: [GH200 144G HBM3e], pci_ids: ["10de:2348"], form: superchip, nvlink: direct,
     memory_tb_s: [4.8, stas], bf16_tflops: [989, stas], fp8_tflops: [1979, stas], nvlinks: [18, stas],
     nvlink_gb_s: [25, stas], cpu_link_gb_s: [450, stas], from_host_gb_s: [295, sibling],
     best_bf16_tflops: [815, sibling], best_fp8_tflops: [1548, sibling]}
  - {profile: l40s, names: [L40S], pci_ids: ["10de:26b9"], form: card, nvlink: none, memory_mib: [46068, smi],
     memory_tb_s: [0.864, specs], bf16_tflops: [362, specs], fp8_tflops: [733, specs], power_w: [350, smi],
     pcie_generation: [4, smi]}
  - {profile: l4, names: [L4], pci_ids: ["10de:27b8"], form: card, nvlink: none, memory_mib: [23034, seen],
     memory_tb_s: [0.3, specs], bf16_tflops: [121, specs], fp8_tflops: [242, specs], power_w: [72, specs],
     pcie_generation: [4, specs]}

  - &b200
    profile: b200
    names: [B200]
    pci_ids: ["10de:2901"]
    form: sxm
    nvlink: switch
    nvls: true
    gpus_per_node: [8, smi]
    memory_mib: [183359, smi]
    memory_tb_s: [8.0, stas]
    bf16_tflops: [2250, stas]
    fp8_tflops: [4500, stas]
    fp4_tflops: [9000, stas]
    best_bf16_tflops: [1745, stas]
    best_fp8_tflops: [3433, stas]
    power_w: [1000, smi]
    nvlinks: [18, stas]
    nvlink_gb_s: [50, stas]
    pcie_generation: [5, smi]
    rails: [8, stas]
    rail_gbit_s: [400, stas]
    allreduce_gb_s: [842, stas]
    ring_gb_s: [682, stas]
  # Where its sources differ, these are the lower: dynamo gives 1100 W and 14000 TFLOPS in FP4.
  - {<<: *b200, profile: b300, names: ["B300 SXM6*", B300], pci_ids: ["10de:3182"], gpus_per_node: [8, dynamo],
     memory_mib: [275040, dynamo], memory_tb_s: [7.75, dynamo], bf16_tflops: [2250, dynamo], fp8_tflops: [4500, dynamo],
     fp4_tflops: [12600, stas], power_w: [1000, stas], pcie_generation: [6, dynamo], rail_gbit_s: [800, stas],
     allreduce_gb_s: [842, sibling], ring_gb_s: [682, sibling], best_bf16_tflops: [1769, stas],
     best_fp8_tflops: [3353, stas]}
  - &gb200
    {<<: *b200, profile: gb200, names: [GB200], pci_ids: ["10de:2941"], form: superchip, gpus_per_node: [4, smi],
     memory_mib: [189471, smi], bf16_tflops: [2500, stas], fp8_tflops: [5000, stas], fp4_tflops: [10000, stas],
     power_w: [1200, smi], cpu_link_gb_s: [450, stas], from_host_gb_s: [201, azure], domain_nodes: [18, azure_racks],
     rails: [4, stas], allreduce_gb_s: [842, sibling], ring_gb_s: [682, sibling], best_bf16_tflops: [1822, stas],
     best_fp8_tflops: [3616, stas], best_fp4_tflops: [7536, azure]}
  - {<<: *gb200, profile: gb300, names: [GB300], pci_ids: ["10de:31c2"], memory_mib: [284208, smi],
     memory_tb_s: [8.0, dynamo], bf16_tflops: [2500, dynamo], fp8_tflops: [5000, dynamo], fp4_tflops: [15000, dynamo],
     power_w: [1400, smi], pcie_generation: [6, smi], from_host_gb_s: [201, sibling], rails: [4, azure_checks],
     rail_gbit_s: [800, azure_checks], best_bf16_tflops: [1850, azure_racks], best_fp8_tflops: [3616, sibling],
     best_fp4_tflops: none}

  # Its memory is given as 1.6 to 1.8 TB/s, and its products are estimates from its clock.
  - {profile: rtx-pro-6000, names: [RTX PRO 6000 Blackwell Server Edition], pci_ids: ["10de:2bb5"], form: card,
     nvlink: none, memory_mib: [97887, dynamo], memory_tb_s: [1.6, dynamo], bf16_tflops: [468, dynamo],
     fp8_tflops: [936, dynamo], fp4_tflops: [1871, dynamo], power_w: [600, dynamo], pcie_generation: [5, dynamo],
     allreduce_gb_s: [34, oracle]}
  - {profile: rtx-pro-6000-workstation, names: [RTX PRO 6000 Blackwell Workstation Edition], pci_ids: ["10de:2bb1"],
     form: card, nvlink: none, memory_mib: [97887, sibling], memory_tb_s: [1.6, sibling], bf16_tflops: [468, sibling],
     fp8_tflops: [936, sibling], fp4_tflops: [1871, sibling], pcie_generation: [5, sibling]}
  - {profile: rtx-pro-6000-max-q, names: ["RTX PRO 6000 Blackwell Max-Q*"], pci_ids: ["10de:2bb4"], form: card,
     nvlink: none, memory_mib: [97887, sibling], memory_tb_s: [1.6, sibling], pcie_generation: [5, sibling]}

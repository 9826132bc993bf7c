name: CI
on: [push, pull_request]

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      # It has nvcc and NCCL, so the GPU code is compiled. The test hosts are network namespaces, which need privileges.
      image: nvidia/cuda:13.0.0-devel-ubuntu24.04
      options: --privileged
    steps:
      - run: apt-get update && apt-get install -y git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD" && .ci/run

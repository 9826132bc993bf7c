# All that the build needs, for Rocky and RHEL 8 and 9, or for a user without root. See docs/installing.md.
name: shakedown
channels: [conda-forge, nodefaults]
dependencies:
  # The programs then run wherever glibc is 2.28 or later.
  - sysroot_linux-64=2.28
  - gxx_linux-64=13
  - cmake
  - ninja
  - hdf5=*=nompi*
  - zlib
  - libarchive
  - openssl
  - libutf8proc
  - fmt
  - cli11
  - yaml-cpp
  - nlohmann_json
  - eigen
  - libhwloc
  - liburing
  - rdma-core
  # Leave out whichever of these the cluster has already.
  - openmpi=5
  - cuda-version=12.9
  - cuda-nvcc
  - cuda-cudart-static
  - cuda-nvml-dev
  - libcublas-dev
  - nccl

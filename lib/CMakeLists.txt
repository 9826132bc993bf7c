# Shared with the analysis, so it links no MPI, CUDA or verbs.
shakedown_library(shakedown_base
  FOLDERS core config plan inventory collective profile evidence locate results
  LINKS fmt::fmt nlohmann_json::nlohmann_json CLI11::CLI11 yaml-cpp::yaml-cpp HDF5::HDF5 ZLIB::ZLIB Threads::Threads)
shakedown_embed_configs(shakedown_base)

if(NOT SHAKEDOWN_MEASURE)
  return()
endif()

shakedown_library(shakedown_measure
  FOLDERS probe worker runner matrix
  LINKS shakedown_base MPI::MPI_CXX Hwloc::Hwloc)

if(shakedown_has_gpu)
  shakedown_library(shakedown_gpu FOLDERS gpu LINKS shakedown_measure CUDA::cudart_static NCCL::NCCL)
  target_sources(shakedown_gpu PRIVATE gpu/pattern_kernels.cu)
else()
  shakedown_library(shakedown_gpu FOLDERS gpu/absent LINKS shakedown_measure)
endif()

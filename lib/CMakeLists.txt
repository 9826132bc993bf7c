# Shared with the analysis, so it links no MPI, CUDA or verbs.
shakedown_library(shakedown_base
  FOLDERS core config plan inventory collective profile evidence locate results
  LINKS fmt::fmt nlohmann_json::nlohmann_json CLI11::CLI11 yaml-cpp::yaml-cpp HDF5::HDF5 ZLIB::ZLIB Threads::Threads)
shakedown_embed_configs(shakedown_base)

if(NOT SHAKEDOWN_MEASURE)
  return()
endif()

shakedown_library(shakedown_measure
  FOLDERS probe worker runner matrix rdma train node
  LINKS shakedown_base MPI::MPI_CXX Hwloc::Hwloc)

target_compile_definitions(shakedown_measure PRIVATE SHAKEDOWN_MPIRUN="${MPIEXEC_EXECUTABLE}")

# For the CPU trainer's loops. It needs no OpenMP runtime.
target_compile_options(shakedown_measure PRIVATE -fopenmp-simd)

if(NVML_INCLUDE_DIR)
  shakedown_library(shakedown_nvml FOLDERS nvml LINKS shakedown_measure ${CMAKE_DL_LIBS})
  target_include_directories(shakedown_nvml SYSTEM PRIVATE ${NVML_INCLUDE_DIR})
  # The older calls are the ones that every driver has.
  target_compile_options(shakedown_nvml PRIVATE -Wno-deprecated-declarations)
else()
  shakedown_library(shakedown_nvml FOLDERS nvml/absent LINKS shakedown_measure)
endif()

if(Verbs_FOUND)
  shakedown_library(shakedown_verbs FOLDERS verbs LINKS shakedown_measure Verbs::Verbs)
else()
  shakedown_library(shakedown_verbs FOLDERS verbs/absent LINKS shakedown_measure)
endif()

if(shakedown_has_gpu)
  shakedown_library(shakedown_gpu FOLDERS gpu LINKS shakedown_measure CUDA::cudart_static NCCL::NCCL)
  target_sources(shakedown_gpu PRIVATE gpu/pattern_kernels.cu)
  shakedown_library(shakedown_compute FOLDERS compute LINKS shakedown_gpu CUDA::cublasLt)
  target_sources(shakedown_compute PRIVATE compute/train_kernels.cu compute/check_kernels.cu)
else()
  shakedown_library(shakedown_gpu FOLDERS gpu/absent LINKS shakedown_measure)
  shakedown_library(shakedown_compute FOLDERS compute/absent LINKS shakedown_gpu)
endif()

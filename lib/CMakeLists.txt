# Shared with the analysis, so it links no MPI, CUDA or verbs.
shakedown_library(shakedown_base
  FOLDERS core core/files core/flags model model/profile results
  LINKS ${shakedown_libraries} nlohmann_json::nlohmann_json CLI11::CLI11 ZLIB::ZLIB Utf8proc::Utf8proc
        Threads::Threads)
shakedown_sources(shakedown_base cluster cluster/switches plan plan/losses)
target_link_libraries(shakedown_base PRIVATE Eigen3::Eigen)
set_source_files_properties(core/flags/options.cpp PROPERTIES COMPILE_OPTIONS ${shakedown_light_optimisation})
shakedown_embed_configs(shakedown_base)

if(NOT SHAKEDOWN_MEASURE)
  return()
endif()

shakedown_library(shakedown_process FOLDERS core/process LINKS shakedown_base)
target_compile_options(shakedown_process PRIVATE ${shakedown_light_optimisation})
shakedown_library(shakedown_runner
  FOLDERS runner runner/coordinator runner/supervisor runner/worker cluster/probe
  LINKS shakedown_process MPI::MPI_CXX Hwloc::Hwloc)
target_compile_options(shakedown_runner PRIVATE ${shakedown_light_optimisation})
target_compile_definitions(shakedown_runner PRIVATE SHAKEDOWN_MPIRUN="${MPIEXEC_EXECUTABLE}")

shakedown_library(shakedown_device LINKS shakedown_runner ${CMAKE_DL_LIBS})
shakedown_sources_if(NVML_INCLUDE_DIR shakedown_device device/nvml)
if(NVML_INCLUDE_DIR)
  target_include_directories(shakedown_device SYSTEM PRIVATE ${NVML_INCLUDE_DIR})
  # The older calls are the ones that every driver has.
  target_compile_options(shakedown_device PRIVATE -Wno-deprecated-declarations)
endif()

if(shakedown_has_gpu)
  shakedown_sources(shakedown_device device/cuda)
  target_compile_definitions(shakedown_device PUBLIC SHAKEDOWN_CUDA)
  target_link_libraries(shakedown_device PUBLIC CUDA::cudart_static NCCL::NCCL)
  shakedown_library(shakedown_cublas FOLDERS device/cublas LINKS shakedown_device CUDA::cublasLt)
endif()
if(Verbs_FOUND)
  shakedown_library(shakedown_verbs FOLDERS device/verbs LINKS shakedown_base Verbs::Verbs ${CMAKE_DL_LIBS})
endif()

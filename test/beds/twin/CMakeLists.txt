# The parts of with-twin. They lie in test/twin of the build, and its NVML is the one in test/nvml.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/twin)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/twin)
set(CMAKE_UNITY_BUILD OFF)
# The fabric must keep up with all ranks.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O1>)
include_directories(SYSTEM ${CUDAToolkit_INCLUDE_DIRS} ${Verbs_INCLUDE_DIR})

add_library(twin SHARED host.cpp gpus.cpp)
add_library(ibverbs SHARED verbs.cpp)
set_target_properties(ibverbs PROPERTIES SOVERSION 1)
target_link_options(ibverbs PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/verbs.map)
add_custom_command(TARGET ibverbs POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink libibverbs.so.1 libmlx5.so
                   WORKING_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
add_executable(twin_fabric fabric.cpp)
add_executable(check_twin check_twin.cu)
foreach(part twin ibverbs twin_fabric)
  target_link_libraries(${part} PRIVATE shakedown_settings fmt::fmt-header-only ${CMAKE_DL_LIBS})
  target_link_options(${part} PRIVATE -Wl,--as-needed)
endforeach()

# program(NAME FOLDER LIBRARY...): FOLDER/main.cpp, on a library bench_FOLDER of the rest of the folder.
function(program name folder)
  shakedown_library(bench_${folder} FOLDERS ${folder} LINKS shakedown_device ${ARGN})
  add_executable(${name} ${folder}/main.cpp)
  target_link_libraries(${name} PRIVATE bench_${folder})
  shakedown_install_program(${name})
endfunction()

program(nccl_matrix collectives $<TARGET_NAME_IF_EXISTS:shakedown_cublas>)

program(rdma_matrix rdma $<TARGET_NAME_IF_EXISTS:shakedown_verbs>)
shakedown_sources_if(Verbs_FOUND bench_rdma rdma/verbs)

program(train_scaling training $<TARGET_NAME_IF_EXISTS:shakedown_cublas>)
# For the CPU trainer's loops. It needs no OpenMP runtime.
target_compile_options(bench_training PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fopenmp-simd>)

# The checks register themselves and nothing refers to them, so from a static library the linker would drop them.
add_library(node_checks OBJECT)
shakedown_sources(node_checks node/checks node/host)
target_link_libraries(node_checks PUBLIC bench_collectives bench_rdma bench_training)
program(node_check node node_checks)
target_link_libraries(bench_node INTERFACE $<TARGET_OBJECTS:node_checks>)

target_compile_options(bench_node PRIVATE ${shakedown_light_optimisation})

program(soak_check soak bench_node)
program(storage_check storage Uring::Uring)

if(shakedown_has_gpu)
  shakedown_sources(bench_collectives collectives/nccl)
  shakedown_sources(bench_training training/cuda)
endif()

# Any other folder with a main.cpp is a program of the folder's name, which is not installed.
file(GLOB mains CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */main.cpp)
foreach(main ${mains})
  get_filename_component(folder ${main} DIRECTORY)
  if(NOT TARGET bench_${folder})
    add_executable(${folder} ${main})
    shakedown_sources(${folder} ${folder})
    target_link_libraries(${folder} PRIVATE shakedown_device)
  endif()
endforeach()

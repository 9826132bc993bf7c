# program(NAME FOLDER LIBRARY...): FOLDER/main.cpp, on a library bench_FOLDER of the rest of the folder.
function(program name folder)
  shakedown_library(bench_${folder} FOLDERS ${folder} LINKS shakedown_device ${ARGN})
  add_executable(${name} ${folder}/main.cpp)
  target_link_libraries(${name} PRIVATE bench_${folder})
  install(TARGETS ${name})
endfunction()

program(nccl_matrix collectives)
shakedown_sources_if(shakedown_has_gpu bench_collectives collectives/nccl)

program(rdma_matrix rdma $<TARGET_NAME_IF_EXISTS:shakedown_verbs>)
shakedown_sources_if(Verbs_FOUND bench_rdma rdma/verbs)

program(train_scaling training $<TARGET_NAME_IF_EXISTS:shakedown_cublas>)
shakedown_sources_if(shakedown_has_gpu bench_training training/cuda)
# For the CPU trainer's loops. It needs no OpenMP runtime.
target_compile_options(bench_training PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fopenmp-simd>)

program(node_check node bench_collectives bench_rdma bench_training)
shakedown_sources_if(shakedown_has_gpu bench_node node/cuda)

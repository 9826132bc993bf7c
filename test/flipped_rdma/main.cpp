// rdma_matrix on real verbs, with one bit of each buffer flipped after it has been filled.

#include <infiniband/verbs.h>

#include <cerrno>

#include "bench/rdma/rdma.h"
#include "lib/core/process/process.h"

// The linker's --wrap sends the product's calls to the first of these.
ibv_mr* register_flipped(ibv_pd* domain, void* memory, std::size_t bytes, std::uint64_t address,
                         unsigned access) asm("__wrap_ibv_reg_mr_iova2");
ibv_mr* register_really(ibv_pd* domain, void* memory, std::size_t bytes, std::uint64_t address,
                        unsigned access) asm("__real_ibv_reg_mr_iova2");

ibv_mr* register_flipped(ibv_pd* domain, void* memory, std::size_t bytes, std::uint64_t address,
                         unsigned access) {
  *static_cast<std::byte*>(memory) ^= std::byte{4};
  return register_really(domain, memory, bytes, address, access);
}

ibv_qp* create_or_refuse(ibv_pd* domain, ibv_qp_init_attr* wanted) asm("__wrap_ibv_create_qp");
ibv_qp* create_really(ibv_pd* domain, ibv_qp_init_attr* wanted) asm("__real_ibv_create_qp");

/// With LIKE_EFA set, the adapter has no reliable connections.
ibv_qp* create_or_refuse(ibv_pd* domain, ibv_qp_init_attr* wanted) {
  if (!shakedown::process_environment().contains("LIKE_EFA")) return create_really(domain, wanted);
  errno = EOPNOTSUPP;
  return nullptr;
}

int main(int argc, char** argv) {
  shakedown::Program program = shakedown::rdma_program();
  program.find_gpus = [](shakedown::Host&) {};
  return shakedown::run_program(program, argc, argv);
}

#pragma once

// The whole of each installed program. This includes nothing, so each `main` compiles at once.

namespace shakedown {

int run_nccl_matrix(int argc, char** argv);
int run_node_check(int argc, char** argv);
int run_rdma_matrix(int argc, char** argv);
int run_soak_check(int argc, char** argv);
int run_storage_check(int argc, char** argv);
int run_train_scaling(int argc, char** argv);

}  // namespace shakedown

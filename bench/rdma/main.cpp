#include "bench/programs.h"

int main(int argc, char** argv) { return shakedown::run_rdma_matrix(argc, argv); }

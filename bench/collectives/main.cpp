#include "bench/programs.h"

int main(int argc, char** argv) { return shakedown::run_nccl_matrix(argc, argv); }

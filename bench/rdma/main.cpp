#include "bench/rdma/rdma.h"

int main(int argc, char** argv) { return shakedown::run_program(shakedown::rdma_program(), argc, argv); }

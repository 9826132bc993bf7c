#include "bench/programs.h"

int main(int argc, char** argv) { return shakedown::run_node_check(argc, argv); }

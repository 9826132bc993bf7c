#include "bench/node/node.h"

int main(int argc, char** argv) { return shakedown::run_program(shakedown::node_program(), argc, argv); }

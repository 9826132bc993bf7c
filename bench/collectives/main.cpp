#include "bench/collectives/matrix.h"

int main(int argc, char** argv) { return shakedown::run_program(shakedown::matrix_program(), argc, argv); }

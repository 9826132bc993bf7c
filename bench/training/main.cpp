#include "bench/programs.h"

int main(int argc, char** argv) { return shakedown::run_train_scaling(argc, argv); }

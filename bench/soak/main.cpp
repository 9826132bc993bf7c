#include "bench/programs.h"

int main(int argc, char** argv) { return shakedown::run_soak_check(argc, argv); }

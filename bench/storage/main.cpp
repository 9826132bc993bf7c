#include "bench/programs.h"

int main(int argc, char** argv) { return shakedown::run_storage_check(argc, argv); }

#include "bench/training/training.h"

int main(int argc, char** argv) { return shakedown::run_program(shakedown::training_program(), argc, argv); }

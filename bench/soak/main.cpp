#include "bench/soak/soak.h"

int main(int argc, char** argv) { return shakedown::run_program(shakedown::soak_program(), argc, argv); }

#include "bench/storage/storage.h"

int main(int argc, char** argv) { return shakedown::run_program(shakedown::storage_program(), argc, argv); }

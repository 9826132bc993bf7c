#include "analysis/cli/analyze.h"
#include "lib/core/file.h"

int main(int argc, char** argv) {
  try {
    return static_cast<int>(shakedown::run_analyze({argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    shakedown::print_problem("analyze", error.what());
    return static_cast<int>(shakedown::ExitCode::usage);
  }
}

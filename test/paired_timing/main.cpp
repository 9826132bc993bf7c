// nccl_matrix, with each case followed by itself at the whole budget. Where ranks share a GPU, two launches
// differ by more than short and long timing do, so compare_nccl_tests.py sets them side by side in one.
#include "bench/collectives/matrix.h"

int main(int argc, char** argv) {
  using namespace shakedown;
  Program program = matrix_program();
  program.plan = [plan_once = program.plan](const Cluster& cluster) {
    Plan plan = plan_once(cluster);
    for (Case planned : std::exchange(plan.cases, {})) {
      plan.cases.push_back(planned);
      planned.label = "long";
      planned.parameters["settles"] = false;
      plan.cases.push_back(planned);
    }
    return plan;
  };
  return run_program(program, argc, argv);
}

#include "bench/training/training.h"

#include "bench/node/node.h"

namespace shakedown {

namespace {

Check training_check(const NodeSweep& sweep) {
  const auto plan = [&](CheckPlanner& planner) {
    planner.borrow(plan_training({.modes = {"parallel"},
                                  .duration_s = sweep.training_s,
                                  .nodes = {1},
                                  .gpus = {gpus_in_use(planner.cluster)},
                                  .hosts_may_lack_gpus = true},
                                 planner.cluster));
  };
  return {.name = "training",
          .metrics = built_in_metrics,
          .obstacle = without_a_gpu,
          .plan = plan,
          .measure = training_program(),
          .headlines = {"training_tflops"}};
}

const Registration training_item(80, training_check);

}  // namespace

}  // namespace shakedown

#include "bench/collectives/matrix.h"
#include "bench/node/node.h"

namespace shakedown {

namespace {

Check nccl_check(const NodeSweep& sweep) {
  const auto plan = [&](CheckPlanner& planner) {
    planner.borrow(plan_matrix({.collectives = sweep.brief ? Strings{"allreduce"} : Strings{},
                                .nodes = {1},
                                .gpus = {gpus_in_use(planner.cluster)},
                                .pxn = {true},
                                .min_bytes = mib,
                                .max_bytes = 2 * gib,
                                .factor = sweep.nccl_factor},
                               planner.cluster));
  };
  return {.name = "nccl",
          .metrics = built_in_metrics,
          .obstacle = without_two_gpus,
          .plan = plan,
          .measure = matrix_program()};
}

const Registration nccl_item(60, nccl_check);

}  // namespace

}  // namespace shakedown

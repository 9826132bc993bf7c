#include "lib/plan/job_step.h"

#include <cmath>

#include "lib/core/error.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(JobPattern, name, test, members, stride, full_bytes, bytes, element_bytes, per_layer,
                      per_stage, blocks)
SHAKEDOWN_DEFINE_JSON(JobStep, workload, tensor, pipeline, data, expert, tokens, microbatches, teraflop,
                      product_size, divisor, in_turns, patterns)

namespace {

int data_parallel_degree(const TrainingJob& job, int ranks) {
  const TrainingJob::Parallel& parallel = job.parallel;
  const std::int64_t replica = std::int64_t{parallel.tensor} * parallel.pipeline;
  const std::string named = fmt::format("tensor {} x pipeline {}", parallel.tensor, parallel.pipeline);
  if (parallel.data > 0 && replica * parallel.data != ranks) {
    throw Error("{} x data {} needs {} ranks, and the job has {}", named, parallel.data,
                replica * parallel.data, ranks);
  }
  if (ranks % replica != 0)
    throw Error("{} needs a multiple of {} ranks, and the job has {}", named, replica, ranks);
  const auto data = static_cast<int>(ranks / replica);
  if (parallel.expert > 1 && (job.model.experts == 0 || job.model.experts % parallel.expert != 0))
    throw Error("expert {} does not divide the model's {} experts", parallel.expert, job.model.experts);
  if (data % parallel.expert != 0) {
    throw Error("{} x expert {} needs a multiple of {} ranks, and the job has {}", named, parallel.expert,
                replica * parallel.expert, ranks);
  }
  if (parallel.pipeline > job.model.layers) {
    throw Error("pipeline {} has more stages than the model's {} layers", parallel.pipeline,
                job.model.layers);
  }
  return data;
}

/// The ranks lie as Megatron lays them: tensor parallelism innermost, then experts within data, then the
/// stages.
void add_patterns(JobStep& step, const TrainingJob& job, int layers) {
  const auto wide = [](int count) { return static_cast<std::uint64_t>(count); };
  const auto add = [&](JobPattern pattern, std::uint64_t elements) {
    pattern.bytes = pattern.full_bytes = elements * wide(pattern.element_bytes);
    pattern.per_stage += pattern.per_layer * layers;
    if (pattern.members > 1) step.patterns.push_back(std::move(pattern));
  };
  const auto shard = [&](const char* name, int members, int stride, std::uint64_t parameters) {
    const std::uint64_t own = parameters / wide(step.tensor);
    add({name, "allgather", members, stride, 0, 0, job.element_bytes, 2}, own);
    add({name, "reducescatter", members, stride, 0, 0, job.gradient_bytes, 1}, own);
  };
  const std::uint64_t activations = wide(job.tokens) * wide(job.model.hidden);
  const std::uint64_t own_activations = activations / (job.parallel.sequence ? wide(step.tensor) : 1);
  const std::uint64_t blocks = job.block_parameters() * wide(std::max(job.model.experts, 1) / step.expert);

  add({"tensor", "allreduce", step.tensor, 1, 0, 0, job.element_bytes, 4, 0, true}, activations);
  shard("fsdp", step.data, step.tensor, job.attention_parameters() + (step.expert == 1 ? blocks : 0));
  if (step.expert > 1) shard("fsdp_experts", step.data / step.expert, step.tensor * step.expert, blocks);
  add({"pipeline", "sendrecv", step.pipeline, step.tensor * step.data, 0, 0, job.element_bytes, 0, 2},
      own_activations);
  add({"experts", "alltoallv", step.expert, step.tensor, 0, 0, job.element_bytes, 4, 0, true},
      own_activations * wide(job.model.experts_per_token));
}

}  // namespace

Message JobStep::layout() const {
  return tr("tensor {} x pipeline {} x data {}", tensor, pipeline, data) +
         (expert > 1 ? tr(", expert {}", expert) : "");
}

JobStep step_of(const TrainingJob& job, const Shape& cluster) {
  const TrainingJob::Model& model = job.model;
  JobStep step{job.name,
               job.parallel.tensor,
               job.parallel.pipeline,
               data_parallel_degree(job, cluster.ranks()),
               job.parallel.expert,
               job.tokens,
               job.microbatches};
  const int layers = (model.layers + step.pipeline - 1) / step.pipeline;
  const double active = static_cast<double>(job.attention_parameters()) +
                        static_cast<double>(job.block_parameters()) * model.experts_per_token;
  // For each parameter and token: two operations forward, and four back.
  step.teraflop = 6e-12 * active * job.tokens * layers / step.tensor;
  const double edge = std::cbrt(1.0 * job.tokens * model.hidden * model.feed_forward / step.tensor);
  step.product_size = 256 * static_cast<int>(std::clamp(std::round(edge / 256), 1.0, 32.0));
  add_patterns(step, job, layers);
  if (step.patterns.empty()) throw Error("on one rank it sends nothing");
  for (const JobPattern& pattern : step.patterns) shape_of(pattern, cluster.gpus_per_node);
  return step;
}

Shape shape_of(const JobPattern& pattern, int ranks_per_host) {
  const int span = pattern.members * pattern.stride;
  if (ranks_per_host % span == 0) return {1, pattern.members};
  if (pattern.stride % ranks_per_host == 0) return {pattern.members, 1};
  if (ranks_per_host % pattern.stride == 0 && span % ranks_per_host == 0)
    return {span / ranks_per_host, ranks_per_host / pattern.stride};
  throw Error("the {} groups, of {} ranks that are {} apart, would lie unequally on hosts of {} ranks",
              pattern.name, pattern.members, pattern.stride, ranks_per_host);
}

}  // namespace shakedown

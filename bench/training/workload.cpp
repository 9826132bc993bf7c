#include "bench/training/ppo.h"
#include "bench/training/trainer.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(Workload, inputs, width, depth, samples, batch, bf16, graph, seed)

std::vector<Layer> Workload::layers() const {
  std::vector<Layer> all;
  std::size_t next = 0;
  for (int index = 0; index <= depth; ++index) {
    // Tensor cores want rows of whole multiples of 16 bytes.
    const int fan_in = index == 0 ? inputs : width;
    all.push_back({(fan_in + 7) / 8 * 8, fan_in, index == depth ? ppo::outputs : width, next});
    next += all.back().weight_count();
  }
  for (Layer& layer : all) layer.biases = std::exchange(next, next + static_cast<std::size_t>(layer.outputs));
  return all;
}

std::size_t Workload::parameter_count() const { return layers().back().biases + ppo::outputs; }

float Workload::learning_rate() const { return 3e-4F * std::min(1.0F, 512.0F / static_cast<float>(width)); }

double Workload::flops_per_step() const {
  double flops = 0;
  for (const Layer& layer : layers()) {
    // The first layer passes no gradient back.
    flops += 2.0 * batch * layer.fan_in * layer.outputs * (layer.weights == 0 ? 2 : 3);
  }
  return flops;
}

}  // namespace shakedown

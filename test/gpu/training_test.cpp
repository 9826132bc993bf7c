#include <cstring>

#include "bench/training/ppo.h"
#include "bench/training/trainer.h"
#include "lib/core/files/file.h"
#include "lib/core/process/process.h"
#include "lib/device/cuda/cuda_support.h"
#include "lib/device/devices.h"
#include "test/support/catch.h"

namespace shakedown {

namespace {

std::string first_gpu() {
  Host host;
  find_cuda_gpus(host);
  return host.gpus.at(0).uuid;
}

double relative_error(const std::vector<float>& found, const std::vector<float>& expected) {
  double error = 0;
  double size = 0;
  for (std::size_t at = 0; at < expected.size(); ++at) {
    error += std::pow(found.at(at) - expected[at], 2);
    size += std::pow(expected[at], 2);
  }
  return std::sqrt(error / size);
}

template <typename Value>
void dump(const Path& path, const std::vector<Value>& values) {
  write_file(path, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)});
}

TEST_CASE("the GPU and the CPU do the same arithmetic, at sizes that fill no block", "[cublas]") {
  const bool bf16 = GENERATE(false, true);
  const bool graph = GENERATE(false, true);
  const Workload workload{
      .inputs = 37, .width = 136, .depth = 3, .samples = 500, .batch = 77, .bf16 = bf16, .graph = graph};
  const auto gpu = make_gpu_trainer(workload, first_gpu());
  const auto cpu = make_cpu_trainer(workload);
  CHECK(relative_error(gpu->gradient(), cpu->gradient()) < (bf16 ? 2e-2 : 1e-5));
  for (Trainer* trainer : {gpu.get(), cpu.get()}) {
    trainer->restart();
    trainer->train(20);
  }
  CHECK(gpu->take_loss() == Approx(cpu->take_loss()).epsilon(bf16 ? 5e-3 : 1e-4));
  CHECK(relative_error(gpu->weights(), cpu->weights()) < (bf16 ? 3e-3 : 1e-4));
}

// Hidden: test/benchmarks/torch_training.py runs it.
TEST_CASE("dump a step", "[.dump]") {
  Environment environment = process_environment();
  const Path folder = environment.at("DUMP_FOLDER");
  const auto workload = parse_json(environment.at("DUMP_WORKLOAD")).get<Workload>();
  const auto trainer = make_gpu_trainer(workload, first_gpu());
  // Away from the first weights, whose biases are all zero.
  constexpr std::uint64_t steps = 10;
  trainer->train(steps);
  trainer->take_loss();
  dump(folder / "weights", trainer->weights());
  dump(folder / "gradient", trainer->gradient());
  const double loss = trainer->take_loss();
  CHECK(std::isfinite(loss));
  dump(folder / "loss", std::vector{loss});
  std::vector<float> observations;
  std::vector<ppo::Experience> experiences;
  for (int row = 0; row < workload.batch; ++row) {
    const std::uint64_t sample = ppo::sample_for(steps, row, workload.batch, workload.samples);
    experiences.push_back(ppo::experience(workload.buffer_seed(), sample, workload.inputs));
    for (int input = 0; input < workload.inputs; ++input) {
      observations.push_back(ppo::observation(workload.buffer_seed(), sample, input));
    }
  }
  dump(folder / "observations", observations);
  dump(folder / "experiences", experiences);
}

}  // namespace

}  // namespace shakedown

#include "bench/training/cuda/train_kernels.h"

#include "lib/device/cuda/cuda_support.h"
#include "test/support/catch.h"

// These need no cuBLASLt, whose kernels compute-sanitizer's race check cannot run.

namespace shakedown {

namespace {

template <typename Value>
class OnGpu {
 public:
  explicit OnGpu(const std::vector<Value>& values) : count_(values.size()) {
    check_cuda(cudaMemcpy(get(), values.data(), count_ * sizeof(Value), cudaMemcpyHostToDevice), "upload");
  }
  [[nodiscard]] Value* get() const { return static_cast<Value*>(memory_.get()); }
  [[nodiscard]] std::vector<Value> fetch() const {
    std::vector<Value> values(count_);
    check_cuda(cudaMemcpy(values.data(), get(), count_ * sizeof(Value), cudaMemcpyDeviceToHost), "download");
    return values;
  }

 private:
  std::size_t count_;
  DeviceMemory memory_ = allocate_on_gpu(count_ * sizeof(Value));
};

TEST_CASE("the kernels that sum over rows give each column's sum") {
  constexpr int rows = 45;
  constexpr std::size_t cells = std::size_t{rows} * ppo::outputs;
  std::vector<float> values(cells);
  for (std::size_t at = 0; at < cells; ++at) values[at] = ppo::noise(1, at);
  const OnGpu outputs(values);
  const OnGpu deltas(values);
  const OnGpu sums{std::vector<float>(ppo::outputs)};
  if (GENERATE(false, true)) {
    const OnGpu experiences{std::vector<ppo::Experience>(rows, ppo::experience(1, 0, 8))};
    const OnGpu state{std::vector<TrainState>(1)};
    check_cuda(launch_loss({false, nullptr, experiences.get(), rows, 8, 8, rows}, state.get(), outputs.get(),
                           deltas.get(), sums.get(), nullptr),
               "loss");
    CHECK(state.fetch()[0].loss != 0);
  } else {
    check_cuda(
        launch_relu_backward(false, outputs.get(), deltas.get(), sums.get(), rows, ppo::outputs, nullptr),
        "backward");
  }
  const std::vector<float> found = deltas.fetch();
  CHECK(found != values);
  std::vector<float> rest = sums.fetch();
  for (std::size_t at = 0; at < cells; ++at) rest[at % ppo::outputs] -= found[at];
  for (const float difference : rest) CHECK(difference == Approx(0).margin(1e-4));
}

}  // namespace

}  // namespace shakedown

#include <cstring>

#include "bench/training/ppo.h"
#include "bench/training/trainer.h"
#include "lib/core/clock.h"
#include "lib/core/error.h"

namespace shakedown {

namespace {

using Floats = std::vector<float>;

float rounded_to_bf16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return std::isnan(value) ? value
                           : std::bit_cast<float>((bits + 0x7fffU + (bits >> 16U & 1U)) & 0xffff0000U);
}

float dot(const float* a, const float* b, std::size_t count) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

void add_scaled(float* sum, float factor, const float* row, std::size_t count) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) sum[i] += factor * row[i];
}

class CpuTrainer final : public Trainer {
 public:
  explicit CpuTrainer(const Workload& workload)
      : workload_(workload),
        layers_(workload.layers()),
        batch_(static_cast<std::size_t>(workload.batch)),
        observations_(static_cast<std::size_t>(workload.samples) * inputs_of(0)) {
    for (std::uint64_t sample = 0; sample < static_cast<std::uint64_t>(workload.samples); ++sample) {
      experiences_.push_back(ppo::experience(workload.buffer_seed(), sample, workload.inputs));
      for (int input = 0; input < workload.inputs; ++input) {
        observations_[sample * inputs_of(0) + static_cast<std::size_t>(input)] =
            stored(ppo::observation(workload.buffer_seed(), sample, input));
      }
    }
    for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
      activations_.emplace_back(batch_ * inputs_of(layer));
    }
    activations_.emplace_back(batch_ * ppo::outputs);
    deltas_ = activations_;
    CpuTrainer::restart();
  }

  void restart() override {
    for (Floats* array : {&master_, &gradient_, &mean_, &square_}) {
      array->assign(workload_.parameter_count(), 0);
    }
    for (const Layer& layer : layers_) {
      for (std::size_t at = 0; at < layer.weight_count(); ++at) {
        if (static_cast<int>(at % static_cast<std::size_t>(layer.inputs)) >= layer.fan_in) continue;
        master_[layer.weights + at] =
            ppo::first_weight(workload_.seed, layer.weights + at, layer.fan_in, &layer == &layers_.back());
      }
    }
    working_ = master_;
    for (float& weight : working_) weight = stored(weight);
    step_ = 0;
    loss_ = 0;
  }

  void train(std::uint64_t steps) override {
    for (; steps > 0; --steps) {
      differentiate();
      update();
    }
  }

  double take_loss() override { return std::exchange(loss_, 0); }

  Floats gradient() override {
    differentiate();
    return gradient_;
  }

  Floats weights() override { return master_; }

  [[nodiscard]] std::uint64_t memory_bytes() const override {
    std::size_t floats = observations_.size() + 5 * master_.size();
    for (const Floats& values : activations_) floats += 2 * values.size();
    return floats * sizeof(float) + experiences_.size() * sizeof(ppo::Experience);
  }

  void claim_memory(double /*fraction*/) override { throw Error("--mem-fraction needs a GPU"); }

  void join(const Job& /*job*/, JobContext& context) override { group_ = &context; }
  void leave() override { group_ = nullptr; }

  StepTime timed_step() override {
    const Stopwatch step;
    differentiate();
    const Stopwatch exchange;
    if (group_ != nullptr) average_gradients();
    const double exposed_s = exchange.seconds();
    update();
    return {step.seconds(), exposed_s};
  }

 private:
  [[nodiscard]] float stored(float value) const { return workload_.bf16 ? rounded_to_bf16(value) : value; }
  [[nodiscard]] std::size_t inputs_of(std::size_t layer) const {
    return static_cast<std::size_t>(layers_[layer].inputs);
  }

  void differentiate() {
    std::fill(gradient_.begin(), gradient_.end(), 0.0F);
    for (std::size_t row = 0; row < batch_; ++row) {
      const std::uint64_t sample =
          ppo::sample_for(step_, static_cast<int>(row), workload_.batch, workload_.samples);
      std::copy_n(&observations_[sample * inputs_of(0)], inputs_of(0), &activations_[0][row * inputs_of(0)]);
    }
    for (std::size_t layer = 0; layer < layers_.size(); ++layer) forward(layer);
    for (std::size_t row = 0; row < batch_; ++row) take_loss_of(row);
    for (std::size_t layer = layers_.size(); layer-- > 0;) backward(layer);
  }

  void forward(std::size_t index) {
    const Layer& layer = layers_[index];
    const std::size_t inputs = inputs_of(index);
    const auto outputs = static_cast<std::size_t>(layer.outputs);
    for (std::size_t row = 0; row < batch_; ++row) {
      for (std::size_t unit = 0; unit < outputs; ++unit) {
        const float sum = working_[layer.biases + unit] + dot(&working_[layer.weights + unit * inputs],
                                                              &activations_[index][row * inputs], inputs);
        activations_[index + 1][row * outputs + unit] =
            stored(&layer == &layers_.back() ? sum : std::max(sum, 0.0F));
      }
    }
  }

  void take_loss_of(std::size_t row) {
    const ppo::Experience& known =
        experiences_[ppo::sample_for(step_, static_cast<int>(row), workload_.batch, workload_.samples)];
    const float* output = &activations_.back()[row * ppo::outputs];
    const auto for_valid_actions = [&](auto visit) {
      for (unsigned action = 0; action < ppo::actions; ++action) {
        if ((known.valid >> action & 1U) != 0) visit(action);
      }
    };
    float top = output[known.action];
    for_valid_actions([&](unsigned action) { top = std::max(top, output[action]); });
    float sum = 0;
    for_valid_actions([&](unsigned action) { sum += std::exp(output[action] - top); });
    const float norm = top + std::log(sum);
    float entropy = 0;
    for_valid_actions(
        [&](unsigned action) { entropy -= std::exp(output[action] - norm) * (output[action] - norm); });

    const ppo::Terms terms = ppo::terms_of(known, output[known.action] - norm, entropy, output[ppo::actions]);
    const float share = 1.0F / static_cast<float>(batch_);
    float* delta = &deltas_.back()[row * ppo::outputs];
    std::fill_n(delta, ppo::actions, 0.0F);
    for_valid_actions([&](unsigned action) {
      delta[action] = stored(share * ppo::by_logit(terms, static_cast<int>(action) == known.action,
                                                   output[action] - norm, entropy));
    });
    delta[ppo::actions] = stored(share * terms.by_value);
    loss_ += share * terms.loss;
  }

  void backward(std::size_t index) {
    const Layer& layer = layers_[index];
    const std::size_t inputs = inputs_of(index);
    const auto outputs = static_cast<std::size_t>(layer.outputs);
    for (std::size_t row = 0; row < batch_; ++row) {
      const float* input = &activations_[index][row * inputs];
      float* back = &deltas_[index][row * inputs];
      std::fill_n(back, inputs, 0.0F);
      for (std::size_t unit = 0; unit < outputs; ++unit) {
        const float delta = deltas_[index + 1][row * outputs + unit];
        if (delta == 0) continue;
        gradient_[layer.biases + unit] += delta;
        add_scaled(&gradient_[layer.weights + unit * inputs], delta, input, inputs);
        if (index > 0) add_scaled(back, delta, &working_[layer.weights + unit * inputs], inputs);
      }
      for (std::size_t at = 0; at < inputs; ++at) back[at] = input[at] > 0 ? stored(back[at]) : 0;
    }
  }

  /// Every replica adds in the same order, so all get the same bits.
  void average_gradients() {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(gradient_.data());
    const std::size_t size = gradient_.size() * sizeof(float);
    const std::map<int, Json> all = group_->share(Json::binary({bytes, bytes + size}));
    std::fill(gradient_.begin(), gradient_.end(), 0.0F);
    Floats theirs(gradient_.size());
    for (const auto& [position, packed] : all) {
      std::memcpy(theirs.data(), packed.get_binary().data(), size);
      add_scaled(gradient_.data(), 1.0F / static_cast<float>(all.size()), theirs.data(), theirs.size());
    }
  }

  void update() {
    const ppo::Adam adam(workload_.learning_rate(), step_++);
    for (std::size_t at = 0; at < master_.size(); ++at) {
      adam.update(gradient_[at], master_[at], mean_[at], square_[at]);
      working_[at] = stored(master_[at]);
    }
  }

  Workload workload_;
  std::vector<Layer> layers_;
  std::size_t batch_;
  Floats observations_;
  std::vector<ppo::Experience> experiences_;
  Floats master_;
  Floats working_;
  Floats gradient_;
  Floats mean_;
  Floats square_;
  /// The input of each layer and then the output, and the loss's derivatives by them.
  std::vector<Floats> activations_;
  std::vector<Floats> deltas_;
  std::uint64_t step_ = 0;
  double loss_ = 0;
  JobContext* group_ = nullptr;
};

}  // namespace

std::unique_ptr<Trainer> make_cpu_trainer(const Workload& workload) {
  return std::make_unique<CpuTrainer>(workload);
}

}  // namespace shakedown

#pragma once

#include <cmath>
#include <cstdint>

#include "lib/core/hash.h"

// The arithmetic of the training workload that the CPU and the GPU share: the replay buffer, the order of its
// samples, the first weights, the loss's scalar terms and Adam.

namespace shakedown::ppo {

/// The network's outputs are a logit for each action, and then the value.
inline constexpr int actions = 63;
inline constexpr int outputs = actions + 1;

inline constexpr float clip = 0.2F;
inline constexpr float value_weight = 0.5F;
inline constexpr float entropy_weight = 0.01F;

/// What the buffer holds beside an observation.
struct Experience {
  /// Bit a is set if action a is valid.
  std::uint64_t valid;
  int action;
  float old_log_probability;
  float advantage;
  float discounted_return;
};

/// Evenly spread, with mean 0 and variance 1.
SHAKEDOWN_ANYWHERE inline float noise(std::uint64_t seed, std::uint64_t index) {
  return (uniform_from(scramble(scramble(seed) + index)) - 0.5F) * 3.4641016F;
}

SHAKEDOWN_ANYWHERE inline float observation(std::uint64_t seed, std::uint64_t sample, int input) {
  return noise(seed, (sample << 20U) + static_cast<std::uint64_t>(input));
}

/// The advantage and the return depend on the observation, so there is something to learn. The old policy was
/// about uniform, but far enough from it that the clipping comes into play.
SHAKEDOWN_ANYWHERE inline Experience experience(std::uint64_t seed, std::uint64_t sample, int inputs) {
  const std::uint64_t bits = scramble(scramble(seed + 1) + sample);
  const auto action = static_cast<unsigned>(scramble(bits) % actions);
  const std::uint64_t valid = bits >> 1U | std::uint64_t{1} << action;
  int count = 0;
  for (std::uint64_t rest = valid; rest != 0; rest &= rest - 1) ++count;
  return {valid, static_cast<int>(action), -logf(static_cast<float>(count)) + 0.15F * noise(seed + 2, sample),
          observation(seed, sample, static_cast<int>(action) % inputs),
          1 + observation(seed, sample, 0) - 0.5F * observation(seed, sample, inputs - 1)};
}

/// Each epoch visits the buffer in another order, and no sample twice: the stride is a prime above its size.
SHAKEDOWN_ANYWHERE inline std::uint64_t sample_for(std::uint64_t step, int row, int batch, int samples) {
  const auto per_epoch = static_cast<std::uint64_t>(samples / batch);
  const std::uint64_t place =
      step % per_epoch * static_cast<std::uint64_t>(batch) + static_cast<std::uint64_t>(row);
  return (place * 2147483647U + (scramble(step / per_epoch) >> 8U)) % static_cast<std::uint64_t>(samples);
}

/// He's initialisation, and a tenth of it for the last layer.
SHAKEDOWN_ANYWHERE inline float first_weight(std::uint64_t seed, std::uint64_t index, int fan_in,
                                             bool last_layer) {
  return noise(seed + 3, index) * sqrtf(2.0F / static_cast<float>(fan_in)) * (last_layer ? 0.1F : 1.0F);
}

struct Terms {
  float loss;
  /// The loss's derivatives by the log probability of the action taken, and by the value.
  float by_log_probability;
  float by_value;
};

SHAKEDOWN_ANYWHERE inline Terms terms_of(const Experience& known, float log_probability, float entropy,
                                         float value) {
  const float ratio = expf(log_probability - known.old_log_probability);
  const float plain = ratio * known.advantage;
  const float clipped = fminf(fmaxf(ratio, 1 - clip), 1 + clip) * known.advantage;
  const float miss = value - known.discounted_return;
  return {-fminf(plain, clipped) + value_weight * miss * miss - entropy_weight * entropy,
          plain <= clipped ? -plain : 0.0F, 2 * value_weight * miss};
}

/// The loss's derivative by the logit of a valid action.
SHAKEDOWN_ANYWHERE inline float by_logit(const Terms& terms, bool taken, float log_probability,
                                         float entropy) {
  const float probability = expf(log_probability);
  return terms.by_log_probability * ((taken ? 1.0F : 0.0F) - probability) +
         entropy_weight * probability * (log_probability + entropy);
}

/// One step of Adam, with PyTorch's default constants.
class Adam {
 public:
  SHAKEDOWN_ANYWHERE Adam(float learning_rate, std::uint64_t steps_done)
      : rate_(learning_rate / (1 - powf(beta1, static_cast<float>(steps_done + 1)))),
        scale_(1 / sqrtf(1 - powf(beta2, static_cast<float>(steps_done + 1)))) {}

  SHAKEDOWN_ANYWHERE void update(float gradient, float& weight, float& mean, float& square) const {
    mean = beta1 * mean + (1 - beta1) * gradient;
    square = beta2 * square + (1 - beta2) * gradient * gradient;
    weight -= rate_ * mean / (sqrtf(square) * scale_ + 1e-8F);
  }

 private:
  static constexpr float beta1 = 0.9F;
  static constexpr float beta2 = 0.999F;
  float rate_;
  float scale_;
};

}  // namespace shakedown::ppo

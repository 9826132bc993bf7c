#include "lib/runner/coordinator/pace.h"

namespace shakedown {
namespace {

/// A case that runs by the clock is as long as it was told to be.
double by_the_clock_s(const Case& planned) {
  return planned.fixed_s <= planned.estimate_s ? planned.fixed_s : 0;
}

}  // namespace

Pace::Pace(const Plan& plan) : plan_(plan), likenesses_(plan.cases.size()), rounds_left_(plan.cases.size()) {
  std::string variant;
  for (const Block& block : blocks_of(plan)) {
    for (std::size_t index = block.first_case; index < block.end_case; ++index) {
      const Case& planned = plan.cases[index];
      // The first of a variant starts the workers, and the first of a block makes the communicator.
      const char* opens = std::exchange(variant, planned.variant) != planned.variant ? "workers"
                          : index == block.first_case                                ? "group"
                                                                                     : "nothing";
      const std::string of_its_item = fmt::format("{} {}", planned.item, opens);
      const std::string of_its_shape = fmt::format("{} {}", of_its_item, planned.shape().name());
      likenesses_[index] = {fmt::format("{} {}", of_its_shape, planned.test), of_its_shape, of_its_item,
                            planned.item + " any", ""};
    }
  }
}

void Pace::learn(std::size_t case_index, double took_s) {
  const Case& planned = plan_.cases.at(case_index);
  --rounds_left_.at(case_index);
  for (const std::string& likeness : likenesses_[case_index]) {
    Record& record = records_[likeness];
    record.took_s += std::max(0.0, took_s - by_the_clock_s(planned));
    record.estimated_s += planned.estimate_s - by_the_clock_s(planned);
  }
}

double Pace::expected_s(std::size_t case_index) const {
  const Case& planned = plan_.cases[case_index];
  for (const std::string& likeness : likenesses_[case_index]) {
    const auto found = records_.find(likeness);
    if (found == records_.end() || !(found->second.estimated_s > 0)) continue;
    const double factor = found->second.took_s / found->second.estimated_s;
    // Another item says little of this one.
    return by_the_clock_s(planned) + (planned.estimate_s - by_the_clock_s(planned)) *
                                         (likeness.empty() ? std::clamp(factor, 0.5, 2.0) : factor);
  }
  return planned.estimate_s;
}

double Pace::left_s() const {
  double total_s = 0;
  for (std::size_t index = 0; index < rounds_left_.size(); ++index) {
    if (rounds_left_[index] > 0) total_s += static_cast<double>(rounds_left_[index]) * expected_s(index);
  }
  return total_s;
}

}  // namespace shakedown

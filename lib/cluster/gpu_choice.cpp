#include <numeric>
#include <set>

#include "lib/cluster/cluster.h"

namespace shakedown {
namespace {

/// Takes one rail near `gpu` that is still free.
bool claim_rail(const Gpu& gpu, std::set<std::string>& taken) {
  return std::ranges::any_of(gpu.near_rails,
                             [&](const std::string& rail) { return taken.insert(rail).second; });
}

/// The nearest choose first, so that a distant GPU does not take the rail of one that sits beside it.
std::vector<int> nearest_first(const std::vector<Gpu>& gpus, std::vector<int> indices) {
  std::ranges::stable_sort(indices, [&](int a, int b) {
    return gpus.at(static_cast<std::size_t>(a)).rail_distance <
           gpus.at(static_cast<std::size_t>(b)).rail_distance;
  });
  return indices;
}

}  // namespace

std::vector<int> order_by_rails(const std::vector<Gpu>& gpus) {
  std::vector<int> left(gpus.size());
  std::iota(left.begin(), left.end(), 0);
  left = nearest_first(gpus, left);
  std::vector<int> order;
  while (!left.empty()) {
    std::set<std::string> taken;
    std::vector<int> passed_over;
    for (const int index : left) {
      const Gpu& gpu = gpus[static_cast<std::size_t>(index)];
      (gpu.near_rails.empty() || claim_rail(gpu, taken) ? order : passed_over).push_back(index);
    }
    left = passed_over;
  }
  return order;
}

int distinct_rails(const std::vector<Gpu>& gpus, const std::vector<int>& chosen) {
  std::set<std::string> taken;
  for (const int index : nearest_first(gpus, chosen)) {
    claim_rail(gpus.at(static_cast<std::size_t>(index)), taken);
  }
  return static_cast<int>(taken.size());
}

}  // namespace shakedown

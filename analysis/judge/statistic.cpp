#include "analysis/judge/statistic.h"

#include <cmath>

namespace shakedown {
namespace {

/// nccl-tests rounds a size down to 16 bytes for each rank.
bool about(std::uint64_t measured, std::uint64_t wanted) {
  return measured <= wanted && measured >= wanted - wanted / 8;
}

/// The valid point that is greatest by `key`, among those that `accept` takes.
template <typename Key, typename Accept>
const Point* greatest(const Group& group, Key key, Accept accept) {
  const Point* best = nullptr;
  for (const Point& point : group.points) {
    if (std::isfinite(point.value) && accept(point) && (best == nullptr || key(point) > key(*best)))
      best = &point;
  }
  return best;
}

}  // namespace

const Point* pick_point(const Group& group, const Test& test, const Statistic& statistic, bool in_place) {
  const double sign = test.less_is_better() ? -1 : 1;
  const auto usable = [&](const Point& point) {
    return point.in_place == in_place && std::isfinite(point.value);
  };
  const auto best = [&](const Point& point) { return std::pair(sign * point.value, point.bytes); };
  // Where a size was measured more than once, its worst figure counts.
  const auto worst = [&](const Point& point) { return -sign * point.value; };
  const auto largest = [&](const Point& point) { return std::pair(point.bytes, worst(point)); };
  switch (statistic.kind) {
    case Statistic::Kind::peak: {
      const Point* peak = greatest(group, best, usable);
      const auto is_its_size = [&](const Point& point) {
        return usable(point) && point.bytes == peak->bytes;
      };
      if (peak == nullptr || std::ranges::count_if(group.points, is_its_size) == 1) return peak;
      std::map<std::uint64_t, double> worst_of_size;
      for (const Point& point : group.points) {
        if (!usable(point)) continue;
        double& kept = worst_of_size.emplace(point.bytes, worst(point)).first->second;
        kept = std::max(kept, worst(point));
      }
      return greatest(group, best, [&](const Point& point) {
        return usable(point) && worst(point) == worst_of_size.at(point.bytes);
      });
    }
    case Statistic::Kind::largest:
      return greatest(group, largest, usable);
    case Statistic::Kind::p99:
    case Statistic::Kind::smallest:
      return greatest(
          group, [&](const Point& point) { return std::pair(~point.bytes, worst(point)); }, usable);
    case Statistic::Kind::size:
      return greatest(group, largest, [&](const Point& point) {
        return usable(point) && about(point.bytes, statistic.bytes);
      });
    case Statistic::Kind::plateau:
      break;
  }
  std::vector<const Point*> top;
  while (top.size() < 3) {
    const Point* next = greatest(group, largest, [&](const Point& point) {
      return usable(point) && (top.empty() || point.bytes < top.back()->bytes);
    });
    if (next == nullptr) break;
    top.push_back(next);
  }
  std::ranges::sort(top, [&](const Point* a, const Point* b) { return worst(*a) < worst(*b); });
  return top.empty() ? nullptr : top[top.size() / 2];
}

double steady_figure(const Group& group, const Test& test) {
  const Point* point = pick_point(
      group, test,
      test.is(Scope::collective) ? Statistic{Statistic::Kind::plateau, 0} : Statistic::usual_for(test));
  return point != nullptr ? point->value : unknown;
}

std::uint64_t largest_size(const Group& group) {
  std::uint64_t largest = 0;
  for (const Point& point : group.points) largest = std::max(largest, point.bytes);
  return largest;
}

bool reaches(const Group& group, std::uint64_t bytes) {
  const std::uint64_t largest = largest_size(group);
  return largest == 0 || largest >= bytes || about(largest, bytes);
}

const Point* find_collapse(const Group& group, const Test& test) {
  const Point* peak = pick_point(group, test, {});
  if (peak == nullptr || test.less_is_better()) return nullptr;
  // Below these, a dip is a change of protocol or a hiccup of the host, and tells little about the fabric.
  const std::uint64_t large = test.is(Scope::rdma) ? mib : 250 * mib;
  return greatest(
      group, [](const Point& point) { return -point.value; },
      [&](const Point& point) {
        // Below the peak's size, latency explains a low figure, but not an operation that takes longer.
        const double smaller =
            std::min(1.0, static_cast<double>(point.bytes) / static_cast<double>(peak->bytes));
        return (point.in_place || point.bytes != peak->bytes) && point.bytes >= large &&
               point.value < smaller * peak->value / 2;
      });
}

}  // namespace shakedown

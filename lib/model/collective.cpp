#include "lib/model/collective.h"

#include "lib/core/error.h"

namespace shakedown {

namespace {

constexpr auto one = CollectiveTraits::Blocks::one;
constexpr auto each = CollectiveTraits::Blocks::one_for_each_rank;
using enum CollectiveTraits::Flows;

int from_the_first(int /*rank*/, int /*ranks*/) { return 0; }
int to_the_root(int rank, int /*ranks*/) { return rank == 0 ? 0 : CollectiveTraits::nobody; }
int from_the_one_before(int rank, int ranks) { return (rank + ranks - 1) % ranks; }

double all_but_own(int ranks) { return (ranks - 1.0) / ranks; }
double twice_all_but_own(int ranks) { return 2 * all_but_own(ranks); }
constexpr auto whole = [](auto) { return 1.0; };
constexpr auto no_figure = [](auto) { return unknown; };

double once_for_each_node(const Shape& shape) {
  return (shape.ranks() - 1.0) / (shape.ranks() - shape.gpus_per_node);
}
double once_for_each_gpu(const Shape& shape) {
  return (shape.ranks() - 1.0) / (1.0 * shape.gpus_per_node * (shape.ranks() - shape.gpus_per_node));
}

// docs/ceilings.md gives the sources of these shares.
double as_a_ring(const Shape& /*shape*/) { return 0.95; }
double as_alltoall(const Shape& shape) { return shape.nodes <= 3 && shape.gpus_per_node <= 2 ? 0.55 : 0.80; }
double as_sendrecv(const Shape& shape) { return shape.gpus_per_node > 4 && shape.nodes > 2 ? 0.30 : 0.50; }

}  // namespace

std::span<const CollectiveTraits> collectives() {
  // clang-format off
  static const std::vector<CollectiveTraits> rows{
      {.name = "allreduce", .call = Call::allreduce, .sends = one, .receives = one, .source = from_the_first,
       .bus_factor = twice_all_but_own, .best_gain = once_for_each_node, .healthy_share = as_a_ring,
       .ring_passes = 2, .sums = true, .beats_a_ring = true},
      {.name = "alltoall", .call = Call::alltoall, .sends = each, .receives = each, .source = from_the_first,
       .bus_factor = all_but_own, .best_gain = once_for_each_gpu, .healthy_share = as_alltoall,
       .ring_passes = 0, .in_place = false},
      {.name = "broadcast", .call = Call::broadcast, .sends = one, .receives = one, .source = from_the_first,
       .bus_factor = whole, .best_gain = whole, .healthy_share = as_a_ring,
       .ring_passes = 1, .rooted = true, .lopsided = true},
      {.name = "reducescatter", .call = Call::reducescatter, .sends = each, .receives = one,
       .source = from_the_first, .bus_factor = all_but_own, .best_gain = once_for_each_node,
       .healthy_share = as_a_ring, .ring_passes = 1, .sums = true},
      {.name = "allgather", .call = Call::allgather, .sends = one, .receives = each, .source = from_the_first,
       .bus_factor = all_but_own, .best_gain = once_for_each_node, .healthy_share = as_a_ring, .ring_passes = 1},
      {.name = "sendrecv", .call = Call::exchange, .sends = one, .receives = one, .source = from_the_one_before,
       .bus_factor = whole, .best_gain = whole, .healthy_share = as_sendrecv,
       .ring_passes = 0, .flows = only_one, .in_place = false, .lopsided = true},
      {.name = "reduce", .call = Call::reduce, .sends = one, .receives = one, .source = to_the_root,
       .bus_factor = whole, .best_gain = whole, .healthy_share = as_a_ring,
       .ring_passes = 1, .sums = true, .rooted = true, .lopsided = true, .on_request = true},
      {.name = "gather", .call = Call::gather, .sends = one, .receives = each, .source = to_the_root,
       .bus_factor = all_but_own, .best_gain = once_for_each_node, .healthy_share = no_figure,
       .ring_passes = 0, .flows = usually_one, .rooted = true, .lopsided = true, .on_request = true},
      {.name = "scatter", .call = Call::scatter, .sends = each, .receives = one, .source = from_the_first,
       .bus_factor = all_but_own, .best_gain = once_for_each_node, .healthy_share = no_figure,
       .ring_passes = 0, .flows = usually_one, .rooted = true, .lopsided = true, .on_request = true},
      {.name = "hypercube", .call = std::nullopt, .sends = one, .receives = each, .source = from_the_first,
       .bus_factor = all_but_own, .best_gain = once_for_each_gpu, .healthy_share = no_figure, .ring_passes = 0},
      {.name = "alltoallv", .call = Call::exchange, .sends = each, .receives = each, .source = from_the_first,
       .bus_factor = all_but_own, .best_gain = once_for_each_gpu, .healthy_share = no_figure,
       .ring_passes = 0, .in_place = false, .uneven = true, .on_request = true},
  };
  // clang-format on
  return rows;
}

const Strings& collective_names() {
  static const Strings names = [] {
    Strings run;
    for (const CollectiveTraits& traits : collectives())
      if (traits.call && !traits.on_request) run.emplace_back(traits.name);
    return run;
  }();
  return names;
}

std::string canonical_test_name(std::string_view name) {
  std::string bare = lower(trim(name));
  std::erase_if(bare, [](char c) { return c == '_' || c == '-' || c == ' '; });
  for (const std::string_view suffix : {"mpi", "perf"}) {
    if (bare.ends_with(suffix)) bare.erase(bare.size() - suffix.size());
  }
  return bare;
}

const CollectiveTraits& parse_collective(std::string_view name) {
  const CollectiveTraits& traits = traits_of_collective(canonical_test_name(name));
  if (!traits.call) throw Error(unknown_name_message("collective", name, collective_names()));
  return traits;
}

const CollectiveTraits& traits_of_collective(std::string_view name) {
  static const CollectiveTraits none{"",        std::nullopt, one,       one, from_the_first,
                                     no_figure, no_figure,    no_figure, 0};
  const auto found = std::ranges::find(collectives(), name, [](const auto& row) { return row.name.value; });
  return found == collectives().end() ? none : *found;
}

}  // namespace shakedown

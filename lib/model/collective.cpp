#include "lib/model/collective.h"

#include "lib/core/error.h"
#include "lib/core/units.h"

namespace shakedown {
namespace {

template <typename Enum>
std::optional<Enum> position_in(const Strings& names, const std::string& name) {
  const auto found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

}  // namespace

const Strings& collective_names() {
  static const Strings names{"allreduce", "alltoall", "broadcast", "reducescatter", "allgather", "sendrecv"};
  return names;
}

const Strings& data_type_names() {
  static const Strings names{"float", "half", "bfloat16", "double", "int32", "uint8"};
  return names;
}

std::string canonical_test_name(std::string_view name) {
  std::string bare = lower(trim(name));
  std::erase_if(bare, [](char c) { return c == '_' || c == '-' || c == ' '; });
  for (const std::string_view suffix : {"mpi", "perf"}) {
    if (bare.ends_with(suffix)) bare.resize(bare.size() - suffix.size());
  }
  return bare;
}

std::optional<Collective> find_collective(std::string_view name) {
  return position_in<Collective>(collective_names(), canonical_test_name(name));
}

Collective parse_collective(std::string_view name) {
  if (const auto collective = find_collective(name)) return *collective;
  throw Error("{}", unknown_name_message("collective", name, collective_names()));
}

DataType parse_data_type(std::string_view name) {
  if (const auto type = position_in<DataType>(data_type_names(), lower(name))) return *type;
  throw Error("{}", unknown_name_message("type", name, data_type_names()));
}

const std::string& name_of(Collective collective) {
  return collective_names().at(static_cast<std::size_t>(collective));
}
const std::string& name_of(DataType type) { return data_type_names().at(static_cast<std::size_t>(type)); }

Geometry geometry_of(Collective collective, DataType type, std::uint64_t requested_bytes, int ranks) {
  const std::uint64_t element = bytes_of(type);
  const auto n = static_cast<std::uint64_t>(ranks);
  const std::uint64_t whole = requested_bytes / element;
  const std::uint64_t per_16_bytes = 16 / element;
  const std::uint64_t block = whole / n / per_16_bytes * per_16_bytes;
  switch (collective) {
    case Collective::alltoall:
      return {block, block * n, block * n, block * n * element};
    case Collective::reducescatter:
      return {block, block * n, block, block * n * element};
    case Collective::allgather:
      return {block, block, block * n, block * n * element};
    default:
      return {whole, whole, whole, whole * element};
  }
}

double bus_factor(std::string_view test, int ranks) {
  const double others = (ranks - 1.0) / ranks;
  if (test == "allreduce") return 2 * others;
  for (const std::string_view name :
       {"alltoall", "alltoallv", "reducescatter", "allgather", "gather", "scatter", "hypercube"}) {
    if (test == name) return others;
  }
  return test == "broadcast" || test == "sendrecv" || test == "reduce" ? 1 : unknown;
}

}  // namespace shakedown

#include "lib/model/profile/profile.h"

#include "lib/core/error.h"

namespace shakedown {

constexpr int no_upper_bound = std::numeric_limits<int>::max();

CountSet CountSet::parse(std::string_view text) {
  CountSet set;
  if (lower(text) == "any") return set;
  for (const std::string& item : split(text, ",")) {
    const std::size_t mark = item.find_first_of("-+", 1);
    const int least = parse_integer(item.substr(0, mark), 1);
    const bool open = mark + 1 == item.size() && item.back() == '+';
    const int most = mark == std::string::npos ? least
                     : open                    ? no_upper_bound
                                               : parse_integer(item.substr(mark + 1), least);
    set.ranges.push_back({least, most});
  }
  if (set.ranges.empty()) throw Error("the list is empty");
  return set;
}

bool CountSet::includes(int count) const {
  return ranges.empty() ||
         std::ranges::any_of(ranges, [&](const Range& r) { return count >= r.least && count <= r.most; });
}

std::string CountSet::text() const {
  Strings items;
  for (const auto& [least, most] : ranges) {
    items.push_back(std::to_string(least) + (most == least            ? ""
                                             : most == no_upper_bound ? "+"
                                                                      : fmt::format("-{}", most)));
  }
  return items.empty() ? "any" : join(items, ",");
}

bool Selector::matches(const Test& test, const Shape& shape, const std::string& by_program) const {
  // On one rank nothing crosses a link, so its figure can neither meet nor miss what was meant for more.
  const bool both_stated = !nodes.ranges.empty() && !gpus_per_node.ranges.empty();
  if (test.is(Scope::collective) && shape.ranks() == 1 && !both_stated) return false;
  return has(tests, test) && (program.empty() || program == by_program) && nodes.includes(shape.nodes) &&
         gpus_per_node.includes(shape.gpus_per_node);
}

std::vector<const Limit*> Profile::limits_for(const Test& test, const Shape& shape,
                                              const std::string& program) const {
  std::vector<const Limit*> found;
  for (const Limit& limit : limits) {
    if (!limit.selector.matches(test, shape, program)) continue;
    std::erase_if(found, [&](const Limit* earlier) { return earlier->statistic == limit.statistic; });
    found.insert(found.begin(), &limit);
  }
  return found;
}

Message Selector::describe(const Test& test) const {
  if (to_unsigned(nodes.text()) && to_unsigned(gpus_per_node.text())) {
    return fmt::format("{} {}x{}", test, nodes.text(), gpus_per_node.text());
  }
  const Message placed = nodes.ranges.empty() ? test.name() : tr("{} on {} nodes", test, nodes.text());
  return gpus_per_node.ranges.empty() ? placed : tr("{} with {} GPUs per node", placed, gpus_per_node.text());
}

namespace {

/// In the order of Statistic::Kind.
constexpr std::array<std::string_view, 4> statistic_names{"peak", "plateau", "smallest", "largest"};

}  // namespace

Statistic Statistic::parse(std::string_view text) {
  for (std::size_t index = 0; index < statistic_names.size(); ++index) {
    if (lower(text) == statistic_names.at(index)) return {static_cast<Kind>(index), 0};
  }
  if (text.empty() || text[0] < '0' || text[0] > '9') {
    throw Error("'{}' is not peak, plateau, smallest, largest or a size such as 16G", text);
  }
  return {Kind::size, parse_size(text)};
}

Statistic Statistic::usual_for(const Test& test) {
  return {!test.is(Scope::rdma) ? Kind::peak : test.is_latency() ? Kind::smallest : Kind::largest, 0};
}

std::string Statistic::text() const {
  return kind == Kind::size ? format_size(bytes)
                            : std::string(statistic_names.at(static_cast<std::size_t>(kind)));
}

Rails Rails::parse(std::string_view text) {
  const Strings parts = split(lower(text), "xg");
  if (parts.size() != 2) throw Error("'{}' is not like 4x400 (rails per node x Gb/s each)", text);
  return {parse_integer(parts[0], 1, 256), parse_positive(parts[1])};
}

double parse_oversubscription(std::string_view text) {
  const Strings parts = split(text, ":");
  const double ratio = parts.size() == 1   ? parse_positive(parts[0])
                       : parts.size() == 2 ? parse_positive(parts[0]) / parse_positive(parts[1])
                                           : 0;
  if (ratio < 1 || ratio > 32)
    throw Error("'{}' is not a ratio from 1:1 to 32:1, with the hosts' side first", text);
  return ratio;
}

std::string Rails::text() const { return fmt::format("{}x{:g}", count, gbit_s); }

}  // namespace shakedown

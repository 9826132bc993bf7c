#include "lib/model/profile/profile.h"

#include "lib/core/error.h"

namespace shakedown {

constexpr int no_upper_bound = std::numeric_limits<int>::max();

CountSet CountSet::parse(std::string_view text) {
  CountSet set;
  if (lower(text) == "any") return set;
  if (lower(text) == "all") return {{{no_upper_bound, no_upper_bound}}, true};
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
  if (all) return "all";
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
                                              const std::string& program, const Strings& variants) const {
  const auto is_named = [&](const Limit& limit) {
    return has(variants, limit.selector.variant) && !limit.selector.variant.empty() &&
           limit.selector.matches(test, shape, program);
  };
  // A variant that has limits of its own has no others.
  const bool only_own = !has(variants, variant) && std::ranges::any_of(limits, is_named);
  std::vector<const Limit*> found;
  for (const Limit& limit : limits) {
    if (!is_named(limit) &&
        (only_own || !limit.selector.variant.empty() || !limit.selector.matches(test, shape, program)))
      continue;
    // A limit for the whole cluster, a path or a variant comes beside the others.
    const auto kind_of = [](const Limit& other) {
      return std::tie(other.statistic, other.path, other.selector.variant);
    };
    std::erase_if(found, [&](const Limit* earlier) {
      return kind_of(*earlier) == kind_of(limit) &&
             (!limit.selector.nodes.all || earlier->selector.nodes.all || earlier->follows_run);
    });
    found.insert(found.begin(), &limit);
  }
  return found;
}

Profile Profile::for_fleet_of(std::size_t hosts) const {
  Profile fitted = *this;
  const auto fit = [&](CountSet& nodes) {
    if (nodes.all) nodes.ranges[0].least = hosts == 1 ? 1 : std::max(2, static_cast<int>(hosts / 2) + 1);
  };
  for (Selector& selector : fitted.required) fit(selector.nodes);
  for (Limit& limit : fitted.limits) fit(limit.selector.nodes);
  return fitted;
}

Message Selector::describe(const Test& test) const {
  const std::string name = variant.empty() ? test.name() : test.name() + " " + variant;
  if (to_unsigned(nodes.text()) && to_unsigned(gpus_per_node.text())) {
    return fmt::format("{} {}x{}", name, nodes.text(), gpus_per_node.text());
  }
  const Message placed = nodes.ranges.empty() ? name : tr("{} on {} nodes", name, nodes.text());
  return gpus_per_node.ranges.empty() ? placed : tr("{} with {} GPUs per node", placed, gpus_per_node.text());
}

namespace {

/// In the order of Statistic::Kind.
constexpr std::array<std::string_view, 5> statistic_names{"peak", "plateau", "smallest", "largest", "p99"};

}  // namespace

Statistic Statistic::parse(std::string_view text) {
  for (std::size_t index = 0; index < statistic_names.size(); ++index) {
    if (lower(text) == statistic_names.at(index)) return {static_cast<Kind>(index), 0};
  }
  if (text.empty() || text[0] < '0' || text[0] > '9') {
    throw Error("'{}' is not peak, plateau, smallest, largest, p99 or a size such as 16G", text);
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

Message Limit::describe(const Test& test) const {
  Message text = selector.describe(test);
  if (statistic.kind == Statistic::Kind::p99) text += " " + statistic.text();
  return path == Path::any    ? text
         : path == Path::leaf ? tr("{} under a leaf", text)
                              : tr("{} across the spine", text);
}

}  // namespace shakedown

#include "lib/core/host_list.h"

#include "lib/core/error.h"
#include "lib/core/units.h"

namespace shakedown {
namespace {

struct NumberedName {
  std::string stem;
  std::string digits;
};

NumberedName split_number(const std::string& name) {
  const std::size_t start = name.find_last_not_of("0123456789") + 1;
  return name.size() - start > 9 ? NumberedName{name, ""}
                                 : NumberedName{name.substr(0, start), name.substr(start)};
}

void sort_distinct(Strings& hosts) {
  std::ranges::sort(hosts, natural_less);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
}

bool follows(const std::string& digits, const std::string& previous) {
  return digits == fmt::format("{:0{}}", to_unsigned(previous).value_or(0) + 1, previous.size());
}

/// "01-03,07".
Strings numbers_in(std::string_view ranges, std::string_view whole) {
  Strings numbers;
  for (const std::string& range : split(ranges, ",")) {
    const std::string first(trim(range.substr(0, range.find('-'))));
    const auto from = to_unsigned(first);
    const auto to = to_unsigned(trim(range.substr(range.find('-') + 1)));
    if (!from || !to || *to < *from || range.size() > 24) {
      throw Error("'{}' is not a range of hosts such as gpu[01-04,07]", whole.substr(0, 80));
    }
    for (std::uint64_t step = 0; step <= *to - *from && numbers.size() <= max_listed_hosts; ++step) {
      numbers.push_back(fmt::format("{:0{}}", *from + step, first.size()));
    }
  }
  return numbers;
}

[[noreturn]] void refuse_long_list() { throw Error("more than the limit of {} hosts", max_listed_hosts); }

/// Brackets that do not begin with a digit, as in "[redacted]", are part of the name.
Strings expand_name(std::string_view name) {
  constexpr std::size_t max_name = 255;
  Strings names{""};
  for (std::string_view rest = name; !rest.empty();) {
    std::size_t length = std::min(rest.find('[', 1), rest.size());
    Strings endings{std::string(rest.substr(0, length))};
    if (rest[0] == '[' && rest.find_first_of("0123456789") == 1) {
      length = rest.find(']') + 1;
      if (length == 0) throw Error("'{}' has a range that is never closed", name.substr(0, 80));
      endings = numbers_in(rest.substr(1, length - 2), name);
    }
    if (names.size() * endings.size() > max_listed_hosts) refuse_long_list();
    if (names[0].size() + endings[0].size() > max_name) {
      throw Error("a host's name is longer than the limit of {} bytes", max_name);
    }
    Strings longer;
    for (const std::string& start : names) {
      for (const std::string& ending : endings) longer.push_back(start + ending);
    }
    names = std::move(longer);
    rest.remove_prefix(length);
  }
  return names;
}

}  // namespace

Strings split_outside_ranges(std::string_view text, std::string_view separators) {
  Strings pieces{""};
  bool in_range = false;
  for (const char c : text) {
    in_range = c == '[' || (in_range && contains("0123456789-, ", {&c, 1}));
    if (in_range || !contains(separators, {&c, 1})) {
      pieces.back() += c;
    } else if (!pieces.back().empty()) {
      pieces.emplace_back();
    }
  }
  if (pieces.back().empty()) pieces.pop_back();
  return pieces;
}

Strings expand_hosts(std::string_view list) {
  Strings hosts;
  for (const std::string& name : split_outside_ranges(list, ",; \t\n")) {
    for (std::string& host : expand_name(name)) hosts.push_back(std::move(host));
    if (hosts.size() > max_listed_hosts) refuse_long_list();
  }
  return hosts;
}

Message short_host_list(Strings hosts) {
  constexpr std::size_t max_length = 72;
  constexpr std::size_t first_few = 4;
  sort_distinct(hosts);
  if (hosts.size() <= first_few) return join_some(hosts);
  const std::string folded = host_list(hosts);
  return folded.size() <= max_length ? folded : join_some(hosts, first_few);
}

std::string host_list(Strings hosts) {
  sort_distinct(hosts);
  Strings lists;
  for (std::size_t next = 0; next < hosts.size();) {
    const NumberedName first = split_number(hosts[next]);
    Strings numbers{first.digits};
    for (++next; next < hosts.size() && !first.digits.empty(); ++next) {
      const NumberedName other = split_number(hosts[next]);
      if (other.stem != first.stem || other.digits.empty()) break;
      numbers.push_back(other.digits);
    }
    Strings ranges;
    for (std::size_t start = 0, end = 0; start < numbers.size(); start = ++end) {
      while (end + 1 < numbers.size() && follows(numbers[end + 1], numbers[end])) ++end;
      ranges.push_back(end > start ? fmt::format("{}-{}", numbers[start], numbers[end]) : numbers[start]);
    }
    lists.push_back(numbers.size() == 1 ? first.stem + first.digits
                                        : fmt::format("{}[{}]", first.stem, join(ranges, ",")));
  }
  return join(lists, ",");
}

}  // namespace shakedown

#include "analysis/diagnose/diagnose.h"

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

bool follows(const std::string& digits, const std::string& previous) {
  return digits == fmt::format("{:0{}}", *to_unsigned(previous) + 1, previous.size());
}

}  // namespace

std::string host_list(Strings hosts) {
  std::sort(hosts.begin(), hosts.end(), natural_less);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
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

#include "analysis/import/known_errors.h"

#include <bitset>
#include <cstring>

#include "analysis/import/host_names.h"
#include "lib/core/built_in.h"
#include "lib/core/error.h"
#include "lib/core/flags/options.h"

namespace shakedown {
namespace {

constexpr std::size_t not_found = std::string_view::npos;

Strings texts_under(const Setting& entry, std::string_view key) {
  Strings texts;
  if (const Setting* list = entry.find(key)) {
    for (const Setting& item : list->items()) texts.push_back(item.text());
  }
  return texts;
}

bool is_digit_at(std::string_view text, std::size_t at) {
  return at < text.size() && text[at] >= '0' && text[at] <= '9';
}

bool shows_sign(std::string_view line, std::string_view sign) {
  constexpr std::string_view gap = " ... ";
  for (std::size_t from = 0;; sign.remove_prefix(sign.find(gap) + gap.size())) {
    const std::string_view piece = sign.substr(0, sign.find(gap));
    std::size_t at = line.find(piece, from);
    while (at != not_found && is_digit_at(piece, piece.size() - 1) && is_digit_at(line, at + piece.size())) {
      at = line.find(piece, at + 1);
    }
    if (at == not_found || piece.size() == sign.size()) return at != not_found;
    from = at + piece.size();
  }
}

std::string word_after(std::string_view line, const Strings& markers) {
  for (const std::string& marker : markers) {
    if (const std::size_t at = line.find(marker); at != not_found) {
      const std::string_view rest = trim(line.substr(at + marker.size(), 80));
      return std::string(rest.substr(0, rest.find_first_of(" \t:,;\"')]")));
    }
  }
  return "";
}

/// From NCCL's "host:pid:tid [0]", nccl-tests' "host: Test" or pdsh's "host: ".
std::string host_that_printed(std::string_view line) {
  const auto word_before = [&](std::size_t end) {
    const std::string_view start = line.substr(0, end);
    return start.substr(start.find_last_of(" \t>]") + 1);
  };
  if (const std::size_t message = std::min(line.find(" NCCL WARN "), line.find(" NCCL INFO "));
      message != not_found) {
    const Strings parts = split(word_before(line.rfind(" [", message)), ":");
    return parts.size() >= 3 ? parts[parts.size() - 3] : "";
  }
  if (const std::size_t test = line.find(": Test "); test != not_found) {
    const Strings parts = split(word_before(test), ":");
    return parts.empty() ? "" : parts.back();
  }
  return host_in_tag(line.substr(0, line.find(' ')));
}

class Catalogue {
 public:
  Catalogue() {
    const Setting root = Setting::parse(std::string(built_in_configs().at("errors/known")), "known.yaml");
    for (const Setting& entry : root.find("errors")->items()) {
      const Setting* survivable = entry.find("survivable");
      errors_.push_back({entry.find("id")->text(), texts_under(entry, "signs"),
                         texts_under(entry, "host_after"), texts_under(entry, "device_after"),
                         enum_named<KnownError::Blames>("blames", entry.find("blames")->text(),
                                                        Strings{"host", "path", "peer", "job"}),
                         enum_named<Action>("action", entry.find("action")->text(), action_names),
                         survivable != nullptr && parse_switch(survivable->text()),
                         Message::stored(entry.find("meaning")->text()), entry.find("check")->text()});
      errors_.back().device_after.emplace_back("hca ");
      for (const std::string& sign : errors_.back().signs) slots_.emplace_back(slots_of(sign));
    }
    for (const Setting& entry : root.find("vendor_codes")->items()) {
      vendor_codes_[std::stoul(entry.find("code")->text(), nullptr, 0)] = entry.find("meaning")->text();
    }
  }

  [[nodiscard]] const std::vector<KnownError>& errors() const { return errors_; }

  [[nodiscard]] const KnownError* match(std::string_view line) const {
    std::bitset<slot_count> present;
    for (std::size_t at = 0; at + 4 <= line.size(); ++at) present[slot_at(line, at)] = true;
    auto slots = slots_.begin();
    for (const KnownError& error : errors_) {
      for (const std::string& sign : error.signs) {
        const auto [first, last] = *slots++;
        if (present[first] && present[last] && shows_sign(line, sign)) return &error;
      }
    }
    return nullptr;
  }

  [[nodiscard]] Message vendor_meaning(std::string_view line) const {
    const std::string code =
        word_after(line, {"vendor err ", "vendor_err=", "vendor_err ", "syndrom ", "vend ", "vendor code "});
    const auto found = vendor_codes_.find(std::strtoul(code.c_str(), nullptr, 0));
    return found == vendor_codes_.end() ? ""
                                        : tr("vendor code {} means {}", code, Message::stored(found->second));
  }

 private:
  // A log has millions of lines and there are hundreds of signs. So a sign is searched for only in a line
  // that has both ends of its first piece, which hashes of every four bytes tell.
  static constexpr std::size_t slot_count = 4096;

  static std::size_t slot_at(std::string_view text, std::size_t at) {
    std::uint32_t bytes = 0;
    std::memcpy(&bytes, &text[at], sizeof bytes);
    return (bytes * 2654435761U) >> 20U;
  }

  static std::pair<std::size_t, std::size_t> slots_of(std::string_view sign) {
    const std::string_view piece = sign.substr(0, sign.find(" ... "));
    if (piece.size() < 4) throw Error("known.yaml: the sign '{}' begins with too short a piece", sign);
    return {slot_at(piece, 0), slot_at(piece, piece.size() - 4)};
  }

  std::vector<KnownError> errors_;
  /// For each sign of each error in turn.
  std::vector<std::pair<std::size_t, std::size_t>> slots_;
  std::map<unsigned long, std::string> vendor_codes_;
};

const Catalogue& catalogue() {
  static const Catalogue read;
  return read;
}

}  // namespace

const std::vector<KnownError>& known_errors() { return catalogue().errors(); }

std::optional<ErrorSighting> recognise_error(std::string_view line) {
  constexpr std::size_t max_searched = 4096;
  constexpr std::size_t max_quoted = 240;
  line = trim(line).substr(0, max_searched);
  const KnownError* error = catalogue().match(line);
  if (error == nullptr) return std::nullopt;
  std::string host = word_after(line, error->host_after);
  if (host.empty()) host = host_that_printed(line);
  const std::size_t warning = line.find("NCCL WARN ");
  return ErrorSighting{error, is_placeholder(host) || contains(host, "[") ? "" : host,
                       word_after(line, error->device_after),
                       std::string(line.substr(warning == not_found ? 0 : warning, max_quoted)),
                       catalogue().vendor_meaning(line)};
}

void add_sighting(std::vector<ErrorSighting>& sightings, ErrorSighting sighting) {
  constexpr std::size_t max_sightings = 2048;
  const bool known = std::ranges::any_of(sightings, [&](const ErrorSighting& other) {
    return other.error == sighting.error && other.host == sighting.host && other.device == sighting.device;
  });
  if (!known && sightings.size() < max_sightings) sightings.push_back(std::move(sighting));
}

void drop_echoes(std::vector<ErrorSighting>& sightings) {
  const auto is_echo = [](const ErrorSighting& seen) {
    return seen.error->blames == KnownError::Blames::peer;
  };
  const bool explained = std::ranges::any_of(
      sightings, [&](const ErrorSighting& seen) { return !is_echo(seen) && !seen.error->survivable; });
  bool keep = !explained;
  std::erase_if(sightings,
                [&](const ErrorSighting& seen) { return is_echo(seen) && !std::exchange(keep, false); });
}

void name_culprits_of_errors(Group& group) {
  if (group.errors.empty()) return;
  drop_echoes(group.errors.edit());
  for (const ErrorSighting& seen : group.errors) {
    if (seen.error->blames == KnownError::Blames::host && !seen.error->survivable && !seen.host.empty()) {
      add_once(group.culprits.edit(), seen.host);
    }
  }
}

}  // namespace shakedown

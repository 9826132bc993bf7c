#include "lib/core/files/text_file.h"

#include <fcntl.h>

#include <cstring>
#include <filesystem>

#include "lib/core/error.h"
#include "lib/core/text.h"

namespace shakedown {
namespace {

using namespace std::string_view_literals;

const char* wide_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
  if (bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
  if (bytes.starts_with("\xff\xfe")) return "UTF-16LE";
  if (bytes.starts_with("\xfe\xff")) return "UTF-16BE";
  return nullptr;
}

/// Not with iconv, which a static program would have to load from the system that it was built on.
template <typename Unit>
std::string to_utf8(std::string bytes, std::string_view encoding) try {
  std::basic_string<Unit> units(bytes.size() / sizeof(Unit), 0);
  for (std::size_t at = 0; at < units.size() && encoding.ends_with("BE"); ++at)
    std::reverse(&bytes[at * sizeof(Unit)], &bytes[(at + 1) * sizeof(Unit)]);
  std::memcpy(units.data(), bytes.data(), units.size() * sizeof(Unit));
  if (bytes.size() % sizeof(Unit) != 0 || (!units.empty() && (units.back() >> 10U) == 0x36))
    throw Error("the text starts as {} but breaks off at byte {}", encoding, bytes.size() - 1);
  return std::filesystem::path(units).string();
} catch (const std::filesystem::filesystem_error&) {
  throw Error("the text starts as {} but holds something else", encoding);
}

struct Replacement {
  std::string_view from;
  std::string_view to;
};

constexpr std::array<Replacement, 7> replacements{{
    {"\r\r\n", "\n"},
    {"\r\n", "\n"},
    {"\r", "\n"},
    {"\xef\xbb\xbf", ""},   // byte order mark, also where files were joined
    {"\xe2\x80\x8b", ""},   // zero-width space
    {"\xc2\xa0", " "},      // no-break space
    {"\xe2\x80\xaf", " "},  // narrow no-break space
}};

const Replacement* replacement_at(std::string_view rest) {
  if (rest[0] != '\r' && static_cast<unsigned char>(rest[0]) < 0x80) return nullptr;
  for (const Replacement& replacement : replacements) {
    if (rest.starts_with(replacement.from)) return &replacement;
  }
  return nullptr;
}

}  // namespace

std::string decode_text(std::string bytes) {
  if (const char* encoding = wide_encoding(bytes))
    bytes = (contains(encoding, "16") ? to_utf8<char16_t> : to_utf8<char32_t>)(std::move(bytes), encoding);
  std::size_t kept = 0;
  std::size_t line_start = 0;
  for (std::size_t next = 0; next < bytes.size();) {
    const std::string_view rest = std::string_view(bytes).substr(next);
    const Replacement* replacement = replacement_at(rest);
    for (const char c : replacement != nullptr ? replacement->to : rest.substr(0, 1)) {
      bytes[kept++] = c;
      if (c == '\n') line_start = kept;
    }
    next += replacement != nullptr ? replacement->from.size() : 1;
    if (kept - line_start > max_line_bytes) {
      throw Error("a line is longer than the limit of {}", format_size(max_line_bytes));
    }
  }
  bytes.resize(kept);
  return bytes;
}

std::string_view unfenced(std::string_view text) {
  const std::string_view inner = trim(text);
  const std::size_t first_end = inner.find('\n');
  if (!text.starts_with("```") || !inner.ends_with("\n```")) return text;
  return inner.substr(first_end, inner.size() - 3 - first_end);
}

std::string read_text_file(const Path& path, std::uint64_t max_bytes) {
  const File file(path, O_RDONLY);
  std::error_code not_regular;
  const std::uintmax_t size = std::filesystem::file_size(path, not_regular);
  bool too_large = !not_regular && size > max_bytes;
  std::string bytes;
  std::string block(64 * kib, '\0');
  while (!too_large) {
    const std::size_t count = file.read(block);
    bytes.append(block, 0, count);
    too_large = bytes.size() > max_bytes;
    if (count < block.size()) break;
  }
  if (too_large) throw Error("{}: larger than the limit of {}", path.string(), format_size(max_bytes));
  try {
    return decode_text(std::move(bytes));
  } catch (const Error& error) {
    throw Error("{}: {}", path.string(), message_of(error));
  }
}

}  // namespace shakedown

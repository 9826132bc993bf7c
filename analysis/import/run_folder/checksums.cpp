#include "analysis/import/run_folder/checksums.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include "lib/core/error.h"
#include "lib/core/text.h"
#include "lib/core/units.h"

namespace shakedown {
namespace {

constexpr std::size_t sha256_bytes = 32;

std::array<unsigned char, sha256_bytes> digest_of(std::string_view text) {
  std::array<unsigned char, sha256_bytes> digest{};
  if (EVP_Digest(text.data(), text.size(), digest.data(), nullptr, EVP_sha256(), nullptr) != 1)
    throw Error("OpenSSL cannot compute SHA-256");
  return digest;
}

/// sha256sum writes a backslash before a line whose name has these two escaped.
std::string unescaped_name(std::string_view name) {
  std::string plain;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool escaped = name[at] == '\\' && at + 1 < name.size();
    if (escaped) ++at;
    plain += escaped && name[at] == 'n' ? '\n' : name[at];
  }
  return plain;
}

}  // namespace

std::string sha256_of(const ByteSource& source) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  bool good = context && EVP_DigestInit_ex(context.get(), EVP_sha256(), nullptr) == 1;
  std::vector<char> block(64 * kib);
  for (std::size_t count = 0; good && (count = source(block)) > 0;)
    good = EVP_DigestUpdate(context.get(), block.data(), count) == 1;
  std::array<unsigned char, sha256_bytes> digest{};
  if (!good || EVP_DigestFinal_ex(context.get(), digest.data(), nullptr) != 1)
    throw Error("OpenSSL cannot compute SHA-256");
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string sha256_of(const Path& file) {
  const File opened(file, O_RDONLY);
  return sha256_of([&](std::span<char> buffer) { return opened.read(buffer); });
}

std::string sha256_of_text(std::string_view text) {
  return fmt::format("{:02x}", fmt::join(digest_of(text), ""));
}

std::string sha256_in_base64(std::string_view text) {
  std::array<unsigned char, 2 * sha256_bytes> letters{};
  return {letters.begin(),
          letters.begin() + EVP_EncodeBlock(letters.data(), digest_of(text).data(), sha256_bytes)};
}

std::string checksum_line(const std::string& sha256, const std::string& name) {
  std::string escaped;
  for (const char c : name) escaped += c == '\\' ? "\\\\" : c == '\n' ? "\\n" : std::string(1, c);
  return fmt::format("{}{}  {}\n", escaped == name ? "" : "\\", sha256, escaped);
}

Messages check_against(std::string_view list,
                       const std::function<std::optional<std::string>(const Path&)>& sha256) {
  constexpr std::size_t sum_length = 2 * sha256_bytes;
  Strings absent;
  Strings changed;
  Messages problems;
  if (trim(list).empty()) return {tr("the file is empty")};
  for (std::size_t number = 1; !list.empty(); ++number) {
    std::string_view line = take_line(list);
    if (trim(line).empty()) continue;
    const bool escaped = line.starts_with('\\');
    line.remove_prefix(escaped ? 1 : 0);
    if (line.size() < sum_length + 3 || line.find_first_not_of("0123456789abcdefABCDEF") != sum_length)
      return {tr("line {} is not a checksum and a file's name", number)};
    const Path name =
        Path(escaped ? unescaped_name(line.substr(sum_length + 2)) : std::string(line.substr(sum_length + 2)))
            .lexically_normal();
    if (*name.begin() == "reports" || name == checksums_name) continue;
    const std::optional<std::string> found =
        name.is_absolute() || *name.begin() == ".." ? std::nullopt : sha256(name);
    if (found != lower(line.substr(0, sum_length))) (found ? changed : absent).push_back(name);
  }
  if (!absent.empty())
    problems.push_back(tr("these files that it lists are missing: {}", join_some(absent, 4)));
  if (!changed.empty())
    problems.push_back(tr("these files have changed since it was written: {}", join_some(changed, 4)));
  return problems;
}

}  // namespace shakedown

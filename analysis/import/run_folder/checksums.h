#pragma once

#include <map>

#include "analysis/import/archive.h"
#include "lib/core/message.h"

namespace shakedown {

/// A folder's list of its files' checksums, in the form of sha256sum.
inline constexpr const char* checksums_name = "MANIFEST.sha256";

/// In hexadecimal.
std::string sha256_of(const ByteSource& source);
std::string sha256_of(const Path& file);
std::string sha256_of_text(std::string_view text);
/// In base 64, as a web page's security policy names a script.
std::string sha256_in_base64(std::string_view text);

/// One line of the list.
std::string checksum_line(const std::string& sha256, const std::string& name);

/// What is wrong with the files that the list names. `sha256` gives a file's checksum, or nothing if there is
/// no such file. The reports are not checked, since they can be made again.
Messages check_against(std::string_view list,
                       const std::function<std::optional<std::string>(const Path&)>& sha256);

}  // namespace shakedown

#include "lib/core/json.h"

#include "lib/core/error.h"

namespace shakedown {

std::string to_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

namespace {

// NOLINTBEGIN(readability-convert-member-functions-to-static): the parser's interface
/// Builds each object once its size is known. The library's own builder lets it grow, and each step of that
/// copies all its members with all that they hold, which is slow for a large manifest.
class JsonBuilder {
 public:
  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(Json::number_integer_t value) { return add(value); }
  bool number_unsigned(Json::number_unsigned_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(const std::string& value) { return add(value); }
  bool binary(const Json::binary_t& value) { return add(value); }
  bool key(const std::string& name) {
    keys_.push_back(name);
    return true;
  }
  bool start_object(std::size_t /*size*/) { return open(); }
  bool start_array(std::size_t /*size*/) { return open(); }

  bool end_object() {
    Json::object_t members;
    members.reserve(values_.size() - starts_.back());
    const std::size_t first_key = keys_.size() - (values_.size() - starts_.back());
    for (std::size_t index = 0; first_key + index < keys_.size(); ++index)
      members[keys_[first_key + index]] = std::move(values_[starts_.back() + index]);
    keys_.resize(first_key);
    return close(std::move(members));
  }
  bool end_array() {
    const auto first = values_.begin() + static_cast<std::ptrdiff_t>(starts_.back());
    return close(Json::array_t(std::make_move_iterator(first), std::make_move_iterator(values_.end())));
  }

  bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const Json::exception& error) {
    const std::string_view message = error.what();
    throw Error("invalid JSON: {}", message.substr(message.find("] ") + 2, 300));
  }

  Json take() { return std::move(values_.at(0)); }

 private:
  bool add(Json value) {
    values_.push_back(std::move(value));
    return true;
  }
  /// Copying and comparing a value recurse, so depth is refused before one is built.
  bool open() {
    constexpr std::size_t max_depth = 64;
    if (starts_.size() == max_depth)
      throw Error("JSON is nested deeper than the limit of {} levels", max_depth);
    starts_.push_back(values_.size());
    return true;
  }
  bool close(Json whole) {
    values_.resize(starts_.back());
    starts_.pop_back();
    return add(std::move(whole));
  }

  /// The members of all that is open, and where those of each begin.
  std::vector<std::string> keys_;
  std::vector<Json> values_;
  std::vector<std::size_t> starts_;
};
// NOLINTEND(readability-convert-member-functions-to-static)

}  // namespace

Json parse_json(std::string_view text) {
  JsonBuilder builder;
  Json::sax_parse(text.begin(), text.end(), &builder, Json::input_format_t::json, true,
                  /*ignore_comments=*/true);
  return builder.take();
}

std::vector<std::uint8_t> to_wire(const Json& value) { return Json::to_cbor(value); }

Json from_wire(std::span<const std::uint8_t> bytes) {
  return Json::from_cbor(bytes.data(), bytes.data() + bytes.size());
}

}  // namespace shakedown

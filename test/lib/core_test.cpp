#include <unistd.h>

#include <cmath>

#include "lib/core/files/text_file.h"
#include "lib/core/flags/options.h"
#include "lib/core/json.h"
#include "lib/core/statistics.h"
#include "test/support/catch.h"
#include "test/support/scratch.h"

namespace shakedown {

TEST_CASE("sizes are binary, and anything else is refused") {
  CHECK(parse_size("8") == 8);
  CHECK(parse_size("64k") == 65536);
  CHECK(parse_size("1.5 MiB") == 1572864);
  CHECK(parse_size("16GB") == 17179869184);
  for (const char* bad : {"", "0", "-1", "1.5", "1X", "M", "1e3", "99999999999T", "1,5M", "8Gbit"}) {
    CHECK_THROWS_WITH(parse_size(bad), says("not a size"));
  }
  CHECK(format_size(17179869184) == "16 GiB");
  CHECK(format_size(1073741760) == "1 GiB");
}

TEST_CASE("statistics match figures worked by hand") {
  CHECK(median({3, 1, 2}) == 2);
  CHECK(median({4, 1, 2, 3}) == 2.5);
  CHECK(relative_deviation(std::vector{9.0, 10.0, 11.0}) == Approx(0.1));
  CHECK(std::isnan(relative_deviation(std::vector{9.0})));
  CHECK(robust_deviation({1, 2, 3, 4, 1000}) == Approx(1.4826));
}

TEST_CASE("text from outside cannot drive a terminal or a shell") {
  CHECK(printable("a\x1b[2J\nb\xff\xc2\x9b 节点") == "a\\x1b[2J\\x0ab\\xff\\xc2\\x9b 节点");
  CHECK(shell_quoted("a/b.h5") == "a/b.h5");
  CHECK(shell_quoted("it's $(x)") == "'it'\\''s $(x)'");
  CHECK(natural_less("mlx5_2", "mlx5_10"));
  CHECK_FALSE(natural_less("mlx5_10", "mlx5_2"));
}

TEST_CASE("text is decoded from what editors save") {
  using namespace std::string_literals;
  CHECK(decode_text("\xef\xbb\xbfx\r\ny\rz") == "x\ny\nz");
  CHECK(decode_text("\xff\xfex\0\r\0\n\0\x82\x82"s) == "x\n节");
  CHECK_THROWS_WITH(decode_text("\xff\xfex\0y"s), says("breaks off"));
}

TEST_CASE("input beyond the stated limits is refused") {
  CHECK_THROWS_WITH(decode_text(std::string(max_line_bytes + 1, 'x')), says("longer than the limit"));
  CHECK_THROWS_WITH(parse_json(std::string(100'000, '[')), says("nested deeper"));
  CHECK_THROWS_WITH(parse_json("/* \" */" + std::string(100'000, '[')), says("nested deeper"));
  CHECK_THROWS_WITH(Setting::parse(std::string(100'000, '['), "f"), says("invalid YAML"));
  CHECK_THROWS_WITH(Setting::parse("&a [*a]", "f"), says("nested deeper"));
  CHECK_THROWS_WITH(read_text_file("/dev/zero", mib), says("larger than the limit of 1 MiB"));
  std::string bomb = "l0: &l0 [x, x, x, x, x, x, x, x, x, x]\n";
  for (int level = 1; level < 12; ++level) {
    const std::string below = "*l" + std::to_string(level - 1);
    bomb += "l" + std::to_string(level) + ": &l" + std::to_string(level) + " [" + join(Strings(10, below)) +
            "]\n";
  }
  CHECK_THROWS_WITH(Setting::parse(bomb, "f"), says("more than the limit"));
}

TEST_CASE("YAML that could be misread is refused with its line") {
  CHECK_THROWS_WITH(Setting::parse("a: 1\nb: 2\na: 3\n", "f.yaml"),
                    says("f.yaml:3: a: this key is given twice"));
  CHECK_THROWS_WITH(Setting::parse("a: 1\n---\nb: 2\n", "f.yaml"), says("f.yaml:3: a second YAML document"));
  CHECK(Setting::parse("```yaml\na: 1\n```\n", "f").find("a")->text() == "1");
  CHECK(Setting::parse("---\na: [1, 2]\n...\n", "f").find("a")->text() == "1,2");
}

TEST_CASE("a failed write leaves the old file") {
  const Scratch scratch;
  const Path path = scratch.put("report", "old");
  std::filesystem::create_directory(path.string() + "." + std::to_string(::getpid()) + ".partial");
  CHECK_THROWS_WITH(write_file(path, "new"), says("cannot write"));
  CHECK(read_system_file(path) == "old");
}

}  // namespace shakedown

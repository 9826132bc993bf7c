#include "lib/core/built_in.h"
#include "lib/model/profile/profile_file.h"
#include "test/support/catch.h"
#include "test/support/scratch.h"

namespace shakedown {

TEST_CASE("every built-in profile loads, cites its limits and survives being stored") {
  for (const std::string& name : built_in_names("profile")) {
    const Profile profile = load_profile(name);
    CHECK(profile.name == name);
    for (const Limit& limit : profile.limits) CHECK_FALSE(limit.source.empty());
    CHECK(to_yaml(parse_profile(to_yaml(profile), "stored")) == to_yaml(profile));
  }
  const std::vector<Limit> limits = load_profile("h100-sxm").limits;
  CHECK(std::find_if(limits.begin(), limits.end(), [](const Limit& limit) {
          return limit.selector.tests == Tests{"ib_write_bw"};
        })->value == 47.5);
  CHECK_THROWS_WITH(load_profile("h100-smx"), says("did you mean 'h100-sxm'?"));
}

TEST_CASE("a profile extends a file beside it, or a built-in one") {
  const Scratch scratch;
  scratch.put("site/base.yaml", "extends: h100-sxm\nhardware: {rails: 4x400}\n");
  const Profile profile =
      load_profile(scratch.put("site/rack.yaml", "extends: base.yaml\nvariant: pxn_off\n"));
  CHECK(profile.name == "rack");
  CHECK(profile.hardware.rails == Rails{4, 400});
  CHECK(profile.hardware.nvlink_gb_s == 450);
  CHECK_FALSE(profile.automatic);
  scratch.put("site/base.yaml", "extends: rack.yaml\n");
  CHECK_THROWS_WITH(load_profile(scratch / "site/rack.yaml"), says("in a circle"));
}

TEST_CASE("a limit that could be misread is refused with its place") {
  const auto refuses = [](const std::string& limit, const std::string& message) {
    CHECK_THROWS_WITH(parse_profile("name: p\nlimits:\n  - " + limit + "\n", "p.yaml"),
                      says("p.yaml:3: ") && says(message));
  };
  refuses("{test: allreduce, min: 1, unit: GB/s, tolerence: 1%}", "did you mean 'tolerance'?");
  refuses("{test: alreduce, min: 1, unit: GB/s}", "did you mean 'allreduce'?");
  refuses("{test: allreduce, min: 1}", "'unit' is missing");
  refuses("{test: allreduce, min: 1, unit: gb/s}", "bytes or bits");
  refuses("{test: allreduce, min: 1, unit: us}", "not a unit for allreduce");
  refuses("{test: allreduce, min: .nan, unit: GB/s}", "not a number above 0");
  refuses("{test: allreduce, min: '48,9', unit: GB/s}", "decimals with a point");
  refuses("{test: allreduce, min: 1, unit: GB/s, tolerance: 2}", "such as 2% or 0.02");
  refuses("{test: allreduce, min: 1, unit: GB/s, tolerance: 100%}", "never be missed");
  refuses("{test: allreduce}", "exactly one of");
  refuses("{test: ib_read_lat, min: 1, unit: us}", "its limit is a 'max'");
}

}  // namespace shakedown

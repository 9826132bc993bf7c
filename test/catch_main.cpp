// Catch2 2 has no library to link, so its implementation is compiled here.
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>

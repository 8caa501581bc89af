#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace flashgat::cli {

/// What is unset or empty is left to the recipe.
struct TrainOptions {
  std::string data = "demo";
  std::string data_dir;
  std::string device = "auto";
  int threads = 0;
  std::string precision = "float32";

  std::string recipe = "paper";
  std::optional<int> layers;
  std::vector<int> hidden;
  std::vector<int> heads;
  std::optional<float> slope;
  std::string init;

  int runs = 1;
  std::uint64_t seed = 0;
  std::optional<int> epochs;
  std::optional<int> patience;
  std::optional<float> dropout;
  std::optional<float> learning_rate;
  std::optional<float> weight_decay;
  bool fastmode = false;
  bool no_prune = false;
  bool sparse = false;

  std::string out;
  std::string log;
  bool json = false;
};

struct InfoOptions {
  std::string data_dir;
  bool json = false;
};

/// Help or a usage error has been printed, and only the exit status is left.
struct Exit {
  int status = 0;
};

inline constexpr int kUsageStatus = 2;

using Command = std::variant<Exit, TrainOptions, InfoOptions>;

Command parse_command_line(int count, const char* const* arguments);

}  // namespace flashgat::cli

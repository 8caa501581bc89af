#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "flashgat/train.h"
#include "host/model/import/import.h"

namespace flashgat::cli {

struct MachineOptions {
  std::string data_dir;
  std::string device = "auto";
  int threads = 0;
  Precision precision = Precision::kFloat32;
};

/// What is unset or empty is left to the recipe.
struct TrainOptions {
  std::string data = "demo";
  MachineOptions machine;
  TrainingOptions training;  ///< But for the layers' shapes, which are below.

  std::optional<int> layers;
  std::vector<int> hidden;
  std::vector<int> heads;
  std::optional<float> slope;
  std::string init;

  int runs = 1;
  bool fastmode = false;
  bool no_prune = false;
  bool sparse = false;

  std::string out;
  std::string log;
  bool json = false;
};

struct PredictOptions {
  std::string model;
  std::string data;
  MachineOptions machine;
  std::string out;
  std::string embeddings;
  std::string attention;
};

struct ImportCommand {
  std::string state;
  std::string out;
  std::vector<std::string> classes;
  ImportOptions options;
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

using Command = std::variant<Exit, TrainOptions, PredictOptions, ImportCommand, InfoOptions>;

Command parse_command_line(int count, const char* const* arguments);

}  // namespace flashgat::cli

#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "flashgat/train.h"
#include "host/data/dataset.h"
#include "host/model/import/import.h"
#include "host/train/scores.h"

namespace flashgat::cli {

struct MachineOptions {
  std::string data_dir;
  std::string device = "auto";
  int threads = 0;
  Precision precision = Precision::kFloat32;
};

struct DataOptions {
  std::string name;  ///< Empty for tables.
  ReadOptions read;
};

struct NodeChoice {
  std::vector<std::string> ids;
  std::string graph;
};

/// What is unset or empty is left to the recipe, and that to the data.
struct TrainOptions {
  DataOptions data;
  MachineOptions machine;
  TrainingOptions training{.recipe = ""};  ///< But for what is below.

  std::string attention;
  std::optional<int> layers;
  std::vector<int> hidden;
  std::vector<int> heads;
  std::optional<float> slope;
  std::string init;

  int runs = 1;
  std::vector<std::string> class_weights;
  std::optional<float> feature_dropout;
  std::optional<Metric> stop_on;
  std::vector<int> fanouts;
  std::optional<int> batch_size;
  bool fastmode = false;
  bool no_prune = false;
  bool sparse = false;

  std::string out;
  std::string log;
  std::string report;
  NodeChoice nodes;
  bool resume = false;
  float checkpoint_seconds = 5;
  bool json = false;
};

/// Takes the options of the training whose memory it tells.
struct InspectOptions : TrainOptions {
  std::string arrays;
};

struct ScoringOptions {
  std::string model;
  DataOptions data;
  MachineOptions machine;
  NodeChoice nodes;
};

struct PredictOptions : ScoringOptions {
  std::string out;
  std::string embeddings;
  std::string attention;
  std::string report;
  int batch_size = 0;
};

struct ExplainOptions : ScoringOptions {
  int top = 5;
  bool json = false;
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

using Command =
    std::variant<Exit, TrainOptions, InspectOptions, PredictOptions, ExplainOptions, ImportCommand, InfoOptions>;

Command parse_command_line(int count, const char* const* arguments);

}  // namespace flashgat::cli

#include "host/cli/options.h"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <limits>

#include "host/data/lines.h"
#include "host/train/recipe.h"

namespace flashgat::cli {
namespace {

constexpr int kMaxThreads = 1024;
constexpr int kMaxRuns = 1'000'000;
constexpr int kMaxInt = std::numeric_limits<int>::max();

/// Parses in decimal whatever the spelling, which CLI11 does not: it would read 010 as eight.
template <class Number>
struct NumberRule {
  Number low;
  Number high;
  std::string legal;

  Number parse(const std::string& flag, const std::string& text) const {
    const std::optional<Number> value = parse_number<Number>(text);
    if (!value || !(*value >= low && *value <= high)) {
      throw CLI::ValidationError(fmt::format("{} must be {}, not '{}'", flag, legal, text));
    }
    return *value;
  }
};

template <class Integer>
NumberRule<Integer> whole(Integer low, Integer high) {
  return {low, high, fmt::format("a whole number from {} to {}", low, high)};
}

/// Adds options to one group of a command's help.
struct Group {
  CLI::App& command;
  std::string title;

  template <class Target, class Number>
  void number(const std::string& names, Target& target, const NumberRule<Number>& rule, const std::string& help) const {
    const auto store = [&target, rule, flag = names.substr(0, names.find(','))](const std::string& text) {
      if constexpr (std::is_same_v<Target, std::vector<int>>) {
        target.clear();
        for (const std::string& item : CLI::detail::split(text, ',')) target.push_back(rule.parse(flag, item));
      } else {
        target = rule.parse(flag, text);
      }
    };
    const char* type = std::is_same_v<Target, std::vector<int>> ? "N,..." : std::is_integral_v<Number> ? "N" : "X";
    command.add_option_function<std::string>(names, store, help)->type_name(type)->group(title);
  }

  CLI::Option* text(const std::string& names, std::string& target, const std::string& type,
                    const std::string& help) const {
    const auto not_empty = [](const std::string& value) { return value.empty() ? "the value is empty" : ""; };
    return command.add_option(names, target, help)->type_name(type)->check(not_empty)->group(title);
  }

  void choice(const std::string& name, std::string& target, const std::vector<std::string>& legal,
              const std::string& help) const {
    const auto check = [legal](const std::string& value) {
      return std::ranges::count(legal, value) != 0
                 ? ""
                 : fmt::format("'{}' is not one of {}", value, fmt::join(legal, ", "));
    };
    text(name, target, "NAME", help)->check(check);
  }

  void flag(const std::string& names, bool& target, const std::string& help) const {
    command.add_flag(names, target, help)->group(title);
  }
};

constexpr const char* kDataDirHelp = "Look here first for named data (or set FLASHGAT_DATA_DIR)";

void add_train_options(CLI::App& command, TrainOptions& options, bool& no_cuda) {
  constexpr float kMaxFloat = std::numeric_limits<float>::max();
  const NumberRule<float> non_negative{0, kMaxFloat, "a number of at least 0"};
  command
      .add_option("DATA", options.data,
                  "demo (the default; generated), cora, citeseer, pubmed,\ncora-linqs, "
                  "citeseer-linqs, or a folder or archive\nof Planetoid or LINQS files")
      ->type_name("");

  const Group machine{command, "Machine"};
  machine.text("--data-dir", options.data_dir, "DIR", kDataDirHelp);
  machine.choice("--device", options.device, {"auto", "cuda", "cpu"},
                 "auto (the default), cuda or cpu; cuda never falls back");
  machine.number("--threads", options.threads, whole(1, kMaxThreads), "CPU threads (all cores)");
  machine.choice("--precision", options.precision, {kPrecisionNames.begin(), kPrecisionNames.end()},
                 "float32 (the default), bf16 or fp16: how gathered rows are\nstored; sums and weights stay float32");

  const Group model{command, "Model"};
  model.choice("--recipe", options.recipe, {kRecipeNames.begin(), kRecipeNames.end()},
               "paper (the default), pygat or pyg; sets what is not given");
  model.number("--layers", options.layers, whole(1, Architecture::kMaxLayers),
               "Attention layers, with the output layer (2)");
  model.number("--hidden", options.hidden, whole(1, Architecture::kMaxLayerWidth),
               "Channels per head: for all hidden layers, or for each (8)");
  model.number("--heads,--nb_heads", options.heads, whole(1, Architecture::kMaxHeads),
               "Heads: for all hidden layers, or for each, and then\noptionally for the output layer (8,1)");
  model.number("--alpha", options.slope, NumberRule<float>{-kMaxFloat, kMaxFloat, "a finite number"},
               "LeakyReLU's negative slope (0.2)");
  model.text("--init", options.init, "WEIGHTS",
             "Start from a safetensors file: a model of ours,\nor a pyGAT or PyG state dict");

  const Group training{command, "Training"};
  training.number("--runs", options.runs, whole(1, kMaxRuns), "Train this many consecutive seeds (1)");
  training.number("--seed", options.seed, whole<std::uint64_t>(0, std::numeric_limits<std::int64_t>::max()),
                  "The first seed (0)");
  training.number("--epochs", options.epochs, whole(0, kMaxInt), "At most this many; 0 only evaluates (10000)");
  training.number("--patience", options.patience, whole(1, kMaxInt),
                  "Stop after this many epochs without progress (100)");
  training.number("--dropout", options.dropout,
                  NumberRule<float>{0, std::nextafter(1.0F, 0.0F), "at least 0 and below 1"},
                  "The chance that an element is dropped (0.6)");
  training.number("--lr", options.learning_rate, non_negative, "Adam's learning rate (0.005)");
  training.number("--weight-decay,--weight_decay", options.weight_decay, non_negative, "L2 penalty (0.0005)");
  training.flag("--no-prune", options.no_prune, "Also compute the nodes that cannot reach the loss");

  const Group output{command, "Output"};
  output.text("--out", options.out, "MODEL", "Save the run that validates best, as safetensors");
  output.text("--log", options.log, "FILE.csv", "Write each epoch's losses and accuracies");
  output.flag("--json", options.json, "Print one JSON object; all else goes to standard error");

  const Group pygat{command, "As in pyGAT"};
  pygat.flag("--no-cuda", no_cuda, "The same as --device cpu");
  pygat.flag("--fastmode", options.fastmode, "Validate on the training pass, under its dropout");
  pygat.flag("--sparse", options.sparse, "Changes nothing: attention is always sparse");

  command.footer(
      "Examples:\n"
      "  flashgat train cora --out cora.safetensors\n"
      "  flashgat train cora --init cora.safetensors --epochs 0\n"
      "  flashgat train citeseer --runs 100 --json\n"
      "  flashgat train pubmed --layers 3 --hidden 16,8 --heads 4,4,2");
}

}  // namespace

Command parse_command_line(int count, const char* const* arguments) {
  CLI::App app("Graph attention networks on fused CUDA and SIMD kernels.", "flashgat");
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  app.get_formatter()->column_width(36);
  app.set_version_flag("--version", "flashgat " FLASHGAT_VERSION);
  app.require_subcommand(0, 1);

  TrainOptions train;
  bool no_cuda = false;
  CLI::App& train_command = *app.add_subcommand("train", "Train a node classifier and test it");
  add_train_options(train_command, train, no_cuda);

  InfoOptions info;
  CLI::App& info_command = *app.add_subcommand("info", "Show the build, the devices and the known data sets");
  const Group info_group{info_command, "Options"};
  info_group.text("--data-dir", info.data_dir, "DIR", kDataDirHelp);
  info_group.flag("--json", info.json, "Print one JSON object");

  try {
    app.parse(count, arguments);
    if (no_cuda && train.device == "cuda") throw CLI::ValidationError("--no-cuda contradicts --device cuda");
  } catch (const CLI::Success& request) {
    return Exit{app.exit(request)};
  } catch (const CLI::Error& error) {
    fmt::print(stderr, "flashgat: {} (see --help)\n", error.what());
    return Exit{kUsageStatus};
  }
  if (no_cuda) train.device = "cpu";
  if (train_command.parsed()) return train;
  if (info_command.parsed()) return info;
  fmt::print(stderr, "{}", app.help());
  return Exit{kUsageStatus};
}

}  // namespace flashgat::cli

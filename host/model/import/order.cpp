// A safetensors file keeps no order, so it is found by a search. Names and widths rule orders out, and the placing
// of norms ranks those that are left.
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <climits>
#include <map>
#include <set>
#include <utility>

#include "flashgat/error.h"
#include "host/model/import/modules.h"
#include "host/support/text.h"

namespace flashgat {
namespace {

enum class End : std::uint8_t { kFront, kUnknown, kBack };

/// What a module's name says of its place.
struct NameHints {
  std::string stem;    ///< The name without its digits. Modules of one stem run in their natural order.
  std::string number;  ///< Its digits.
  End end = End::kUnknown;

  explicit NameHints(const std::string& name) {
    const std::set<std::string> front{"in",      "input", "first",     "pre", "enc",
                                      "encoder", "embed", "embedding", "emb", "stem"};
    const std::set<std::string> back{"out", "output",  "last", "final",      "post",
                                     "dec", "decoder", "head", "classifier", "readout"};
    std::string word;
    for (const unsigned char letter : name + ".") {
      (std::isdigit(letter) != 0 ? number : stem) += static_cast<char>(letter);
      if (std::isalpha(letter) != 0) {
        word += static_cast<char>(std::tolower(letter));
        continue;
      }
      if (front.contains(word) || back.contains(word)) end = front.contains(word) ? End::kFront : End::kBack;
      word.clear();
    }
  }
};

class OrderSearch {
 public:
  explicit OrderSearch(const std::vector<Module>& modules) : modules_(modules) {
    for (const Module& module : modules) hints_.emplace_back(module.name);
    num_attention_ =
        static_cast<int>(std::ranges::count_if(modules, [](const Module& module) { return module.spec.attends(); }));
  }

  /// The best orders, of which at most two are kept. `by_name` also holds attention layers to the order of their names.
  std::vector<std::vector<int>> run(bool by_name) {
    std::map<std::string, std::vector<int>> by_stem;
    for (int index = 0; index < std::ssize(modules_); ++index)
      by_stem[by_name && modules_[index].spec.attends() ? "" : hints_[index].stem].push_back(index);
    chains_.clear();
    for (auto& [stem, chain] : by_stem) {
      std::ranges::sort(chain, {}, [&](int index) { return std::pair(hints_[index].end, index); });
      chains_.emplace_back(chain.rbegin(), chain.rend());
    }
    extend(0, 0);
    return best_;
  }

 private:
  static constexpr int kMaxSteps = 1'000'000;

  /// Nothing where the module cannot come next.
  std::optional<int> cost_of(int index, int attention_placed) const {
    const Module& module = modules_[index];
    const End end = hints_[index].end;
    if (!order_.empty() && !modules_[order_.back()].feeds(module)) return std::nullopt;
    const bool fits_end = end == End::kUnknown || attention_placed == (end == End::kFront ? 0 : num_attention_);
    if (module.spec.attends()) return 0;
    if (!module.spec.is_norm()) {
      if (attention_placed != 0 && attention_placed != num_attention_) return std::nullopt;
      return fits_end ? 0 : 1;
    }
    if (order_.empty()) return end == End::kFront ? 0 : 2;
    const int before = order_.back();
    if (modules_[before].spec.is_norm()) return std::nullopt;
    const bool is_last = order_.size() + 1 == modules_.size();
    return (fits_end ? 0 : 2) + (hints_[before].number == hints_[index].number ? 0 : 1) +
           (modules_[before].spec.attends() || end != End::kUnknown ? 0 : 1) + (is_last ? 1 : 0);
  }

  void extend(int cost, int attention_placed) {  // NOLINT(misc-no-recursion): as deep as the model, which is bounded.
    if (cost > best_cost_ || (cost == best_cost_ && best_.size() > 1)) return;
    if (order_.size() == modules_.size()) {
      if (std::exchange(best_cost_, cost) != cost) best_.clear();
      best_.push_back(order_);
      return;
    }
    std::vector<std::pair<int, std::vector<int>*>> choices;
    for (std::vector<int>& chain : chains_) {
      if (++steps_ > kMaxSteps) throw Error("its modules can be ordered in too many ways; list them with --order");
      if (const auto extra = chain.empty() ? std::nullopt : cost_of(chain.back(), attention_placed))
        choices.emplace_back(*extra, &chain);
    }
    // The cheapest first, and of those a norm, so that the first order found is a good bound on the others.
    std::ranges::sort(choices, {}, [&](const auto& choice) {
      return std::tuple(choice.first, !modules_[choice.second->back()].spec.is_norm(), choice.second);
    });
    for (const auto& [extra, chain] : choices) {
      const int index = order_.emplace_back(chain->back());
      chain->pop_back();
      extend(cost + extra, attention_placed + (modules_[index].spec.attends() ? 1 : 0));
      chain->push_back(index);
      order_.pop_back();
    }
  }

  const std::vector<Module>& modules_;
  std::vector<NameHints> hints_;
  int num_attention_ = 0;
  std::vector<std::vector<int>> chains_;  // What is left of each, last first.
  std::vector<int> order_;
  std::vector<std::vector<int>> best_;
  int best_cost_ = INT_MAX;
  int steps_ = 0;
};

}  // namespace

std::vector<Module> in_running_order(const std::vector<Module>& modules) {
  const auto has_first_stem = [&](const Module& module) {
    return NameHints(module.name).stem == NameHints(modules[0].name).stem;
  };
  if (std::ranges::all_of(modules, has_first_stem)) return modules;

  OrderSearch search(modules);
  std::vector<std::vector<int>> orders = search.run(true);
  if (orders.empty()) orders = search.run(false);
  const auto names = [&](const std::vector<int>& order) {
    std::vector<std::string> list;
    for (const int index : order) list.push_back(modules[index].name);
    return shell_word(fmt::to_string(fmt::join(list, ",")));
  };
  if (orders.size() > 1) {
    throw Error(
        fmt::format("its modules fit in more than one order; give the right one, such as --order {} or --order {}",
                    names(orders[0]), names(orders[1])));
  }
  if (orders.empty()) {
    std::vector<std::string> widths;
    for (const Module& module : modules)
      widths.push_back(
          fmt::format("{} ({} -> {})", quote(module.name), module.inputs, module.spec.output_shape().unpadded_width()));
    throw Error(fmt::format(
        "its modules do not form one stack: {}. Branches and skip connections between layers are not supported; "
        "for a linear layer between attention layers, give --order",
        fmt::join(widths, ", ")));
  }
  std::vector<Module> ordered;
  for (const int index : orders[0]) ordered.push_back(modules[index]);
  return ordered;
}

}  // namespace flashgat

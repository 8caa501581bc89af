#include "host/report/result_sections.h"

#include <fmt/format.h>

#include <functional>
#include <numeric>

#include "host/report/chart.h"
#include "host/report/html.h"
#include "host/report/score_text.h"
#include "host/support/text.h"

namespace flashgat {
namespace {

using html::Point;

constexpr std::size_t kMaxPoints = 1500;
constexpr int kMaxClassesShown = 20;

using Reading = std::pair<std::string, std::function<double(const EpochMetrics&)>>;

std::string curves(const Run& run, std::string_view title, const std::vector<Reading>& readings) {
  std::vector<Point> points;
  std::vector<std::string> names;
  for (const auto& [name, read] : readings) {
    names.push_back(name);
    for (std::size_t epoch = 0; epoch < run.history.size(); epoch += ceil_div(run.history.size(), kMaxPoints))
      points.push_back({static_cast<double>(epoch + 1), read(run.history[epoch])});
  }
  html::Chart chart(points, "epoch", title);
  const auto kept = static_cast<double>(run.kept_epoch);
  chart.line(std::array{Point{kept, chart.low().y}, Point{kept, chart.high().y}}, html::colour(-1), true);
  const std::size_t length = points.size() / readings.size();
  for (int index = 0; index < std::ssize(readings); ++index)
    chart.line(std::span(points).subspan(index * length, length), html::colour(index));
  return html::figure(title, chart.svg() + html::legend(names));
}

/// Rows are shaded by their own totals, so that a rare class shows too.
std::string count_table(const std::vector<std::string>& columns,
                        const std::vector<std::pair<std::string, std::vector<std::int64_t>>>& rows) {
  std::string text = "<table class=\"counts\"><thead><tr><th></th>";
  for (const std::string& name : columns) text += fmt::format("<th>{}</th>", html::escaped(name));
  text += "</tr></thead><tbody>\n";
  for (const auto& [name, counts] : rows) {
    text += fmt::format("<tr><th>{}</th>", html::escaped(shortened(name, 70)));
    const double total = std::max(1.0, std::reduce(counts.begin(), counts.end(), 0.0));
    for (const std::int64_t count : counts) {
      const double share = static_cast<double>(count) / total;
      text += fmt::format("<td style=\"background:{}{}\">{}</td>", html::shade(share), share > 0.6 ? ";color:#fff" : "",
                          with_commas(count));
    }
    text += "</tr>\n";
  }
  return text + "</tbody></table>";
}

std::string confusion_of_classes(const Predictions& tested) {
  const int count = std::min(tested.data.num_classes(), kMaxClassesShown + 1);
  const bool names_fit =
      std::ranges::all_of(tested.data.class_names, [&](const std::string& name) { return count * name.size() <= 60; });
  std::vector<std::string> columns;
  std::vector<std::pair<std::string, std::vector<std::int64_t>>> rows;
  for (int label = 0; label < count; ++label) {
    const std::string name = label == kMaxClassesShown ? "others" : tested.data.class_names[label];
    columns.push_back(names_fit ? name : fmt::format("#{}", label + 1));
    rows.emplace_back(names_fit ? name : fmt::format("#{} {}", label + 1, name), std::vector<std::int64_t>(count));
  }
  for (int row = 0; const int node : tested.nodes)
    ++rows[std::min(tested.data.labels[node], count - 1)].second[std::min(tested.outputs.largest_in(row++), count - 1)];
  return html::figure("Confusion matrix: true classes down, predicted across", count_table(columns, rows));
}

std::string confusion_of_labels(const Predictions& tested) {
  std::vector<std::pair<std::string, std::vector<std::int64_t>>> rows;
  for (const Outcomes& each : tested.outcomes()) {
    if (std::ssize(rows) == kMaxClassesShown) break;
    const auto known = std::ranges::count_if(
        tested.nodes, [&](int node) { return !std::isnan(tested.data.targets.row(node)[rows.size()]); });
    rows.emplace_back(tested.data.class_names[rows.size()],
                      std::vector{each.hits, each.actual - each.hits, each.predicted - each.hits,
                                  known - each.actual - each.predicted + each.hits});
  }
  return html::figure("Confusion matrix of each label",
                      count_table({"found", "missed", "false alarm", "rightly no"}, rows));
}

std::string predicted_against_actual(const Predictions& tested, int output) {
  std::vector<Point> points;
  for (std::size_t row = 0; row < tested.nodes.size(); row += ceil_div(tested.nodes.size(), kMaxPoints)) {
    const float actual = tested.data.targets.row(tested.nodes[row])[output];
    if (!std::isnan(actual)) points.push_back({actual, tested.outputs.row(row)[output]});
  }
  if (points.empty()) return "";
  html::Chart chart(points, "actual", "predicted");
  const double low = std::max(chart.low().x, chart.low().y);
  const double high = std::min(chart.high().x, chart.high().y);
  if (low < high) chart.line(std::array{Point{low, low}, Point{high, high}}, html::colour(-1), true);
  for (const Point point : points) chart.dot(point, html::colour(0), "");
  return html::figure(tested.data.class_names[output], chart.svg());
}

}  // namespace

std::string curves_section(const Run& run, Metric watched, LabelKind kind) {
  if (run.history.empty()) return "";
  std::string figures = curves(run, "loss",
                               {{"training", [](const EpochMetrics& epoch) { return epoch.train.loss; }},
                                {"validation", [](const EpochMetrics& epoch) { return epoch.validation.loss; }}});
  if (watched != Metric::kLoss && watched != Metric::kAccuracy) {
    figures += curves(run, metric_title(watched, kind),
                      {{"validation", [&](const EpochMetrics& epoch) { return signed_for(watched, epoch.score); }}});
  } else if (kind != LabelKind::kRegression) {
    figures += curves(run, "accuracy",
                      {{"training", [](const EpochMetrics& epoch) { return epoch.train.accuracy; }},
                       {"validation", [](const EpochMetrics& epoch) { return epoch.validation.accuracy; }}});
  }
  return html::section(
      "Training",
      fmt::format("The dashed line is epoch {}, whose weights were kept. Training figures are taken under dropout.",
                  run.kept_epoch),
      figures);
}

std::string scores_section(const Predictions& tested) {
  const LabelKind kind = tested.data.label_kind;
  std::string figures;
  if (kind == LabelKind::kRegression) {
    for (int output = 0; output < std::min(tested.data.num_classes(), 4); ++output)
      figures += predicted_against_actual(tested, output);
  } else {
    figures = (kind == LabelKind::kMulticlass ? confusion_of_classes : confusion_of_labels)(tested) +
              html::figure("Each against the rest", html::table(class_table(tested, kMaxClassesShown)));
  }
  return html::section(
      "Scores",
      fmt::format("On {} nodes: {}.", with_commas(std::ssize(tested.nodes)), describe_scores(tested.scores(), kind)),
      figures);
}

}  // namespace flashgat

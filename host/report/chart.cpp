#include "host/report/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "host/report/html.h"
#include "host/support/text.h"

namespace flashgat::html {
namespace {

constexpr int kWidth = 490;
constexpr int kLeft = 62;
constexpr int kBottom = 38;
constexpr int kMargin = 12;

std::string drawing(int width, int height, std::string_view marks) {
  return fmt::format("<svg role=\"img\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\">{2}</svg>", width, height,
                     marks);
}

std::string text_at(Point at, std::string_view anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", at.x, at.y, anchor, escaped(text));
}

std::string rule(Point from, Point to, std::string_view colour, double width = 1) {
  return fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="{}" stroke-width="{:.1f}"/>)", from.x, from.y,
                     to.x, to.y, colour, width);
}

/// About five round numbers.
std::vector<double> ticks(double low, double high) {
  const double power = std::pow(10, std::floor(std::log10((high - low) / 5)));
  const double steps = (high - low) / power;
  const double step = power * (steps > 35 ? 10 : steps > 16 ? 5 : steps > 7 ? 2 : 1);
  std::vector<double> values;
  for (int index = 0; index < 10 && (std::ceil(low / step) + index) * step <= high; ++index)
    values.push_back((std::ceil(low / step) + index) * step);
  return values;
}

}  // namespace

Chart::Chart(std::span<const Point> extent, std::string_view x_title, std::string_view y_title, int height)
    : height_(height) {
  for (double Point::* axis : {&Point::x, &Point::y}) {
    const auto [least, most] = std::ranges::minmax(extent, {}, axis);
    const double margin =
        most.*axis > least.*axis ? 0.03 * (most.*axis - least.*axis) : std::max(0.5, std::abs(most.*axis) / 10);
    low_.*axis = least.*axis - margin;
    high_.*axis = most.*axis + margin;
  }
  for (const double x : ticks(low_.x, high_.x)) {
    const Point foot = placed({x, low_.y});
    marks_ +=
        rule(foot, placed({x, high_.y}), "#eceff3") + text_at({foot.x, foot.y + 14}, "middle", fmt::format("{:g}", x));
  }
  for (const double y : ticks(low_.y, high_.y)) {
    const Point foot = placed({low_.x, y});
    marks_ +=
        rule(foot, placed({high_.x, y}), "#eceff3") + text_at({foot.x - 5, foot.y + 4}, "end", fmt::format("{:g}", y));
  }
  marks_ += text_at({(kWidth + kLeft) / 2.0, height - 5.0}, "middle", x_title);
  marks_ +=
      fmt::format("<g transform=\"rotate(-90)\">{}</g>", text_at({(kBottom - height) / 2.0, 11}, "middle", y_title));
}

Point Chart::placed(Point point) const {
  return {kLeft + (kWidth - kLeft - kMargin) * (point.x - low_.x) / (high_.x - low_.x),
          kMargin + (height_ - kBottom - kMargin) * (high_.y - point.y) / (high_.y - low_.y)};
}

void Chart::line(std::span<const Point> points, std::string_view colour, bool dashed) {
  if (points.size() == 1) return dot(points[0], colour, "");
  marks_ += fmt::format(R"(<polyline fill="none" stroke="{}" stroke-width="1.6"{} points=")", colour,
                        dashed ? " stroke-dasharray=\"4 4\"" : "");
  for (const Point point : points) marks_ += fmt::format("{:.1f},{:.1f} ", placed(point).x, placed(point).y);
  marks_ += "\"/>\n";
}

void Chart::dot(Point point, std::string_view colour, std::string_view tip) {
  marks_ += fmt::format(
      "<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"2.8\" fill=\"{}\" opacity=\".75\"><title>{}</title></circle>\n",
      placed(point).x, placed(point).y, colour, escaped(shortened(tip, 200)));
}

std::string Chart::svg() const { return drawing(kWidth, height_, marks_); }

std::string histogram(std::span<const double> values) {
  constexpr int kBins = 20;
  constexpr int kBarWidth = 10;
  constexpr int kTallest = 46;
  std::array<int, kBins> counts{};
  for (const double value : values) ++counts[std::clamp(static_cast<int>(value * kBins), 0, kBins - 1)];
  std::string marks = rule({0, kTallest + 0.5}, {kBins * kBarWidth, kTallest + 0.5}, "#b9c1cc") +
                      text_at({0, kTallest + 13}, "start", "0") +
                      text_at({kBins * kBarWidth, kTallest + 13}, "end", "1");
  for (int bin = 0; bin < kBins; ++bin) {
    const double height = 1.0 * kTallest * counts[bin] / std::max(1, std::ranges::max(counts));
    marks += fmt::format(R"(<rect x="{}" y="{:.1f}" width="{}" height="{:.1f}" fill="{}"/>)", bin * kBarWidth,
                         kTallest - height, kBarWidth - 1, height, colour(0));
  }
  return drawing(kBins * kBarWidth, kTallest + 16, marks);
}

std::string star(std::string_view centre_colour, std::span<const Ray> rays) {
  constexpr Point kCentre{kWidth / 2.0, 125};
  constexpr double kRadius = 100;
  const auto disc = [](Point at, int radius, std::string_view fill, std::string_view tip) {
    return fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="{}"><title>{}</title></circle>)", at.x, at.y,
                       radius, fill, escaped(tip));
  };
  std::string marks;
  // Down the right side and up the left, evenly in height so that the names do not meet.
  const int per_side = static_cast<int>(rays.size() + 1) / 2;
  for (int index = 0; const Ray& ray : rays) {
    const double side = index < per_side ? 1 : -1;
    const double down = side * (2 * (index++ % per_side + 0.5) / per_side - 1);
    const Point at{kCentre.x + side * 0.8 * kRadius * std::sqrt(1 - down * down), kCentre.y + 1.2 * kRadius * down};
    marks += rule(at, kCentre, "#6b7787", 0.5 + 16 * ray.weight) + disc(at, 7, ray.colour, shortened(ray.name, 200)) +
             text_at({at.x + side * 11, at.y + 4}, side > 0 ? "start" : "end",
                     fmt::format("{}  {:.0f}%", shortened(ray.name, 16), 100 * ray.weight));
  }
  return drawing(kWidth, static_cast<int>(2 * kCentre.y), marks + disc(kCentre, 12, centre_colour, ""));
}

}  // namespace flashgat::html

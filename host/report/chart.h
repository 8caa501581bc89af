// Drawings, as inline SVG.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace flashgat::html {

struct Point {
  double x = 0;
  double y = 0;
};

/// Axes that cover some points, and marks on them.
class Chart {
 public:
  Chart(std::span<const Point> extent, std::string_view x_title, std::string_view y_title, int height = 280);

  void line(std::span<const Point> points, std::string_view colour, bool dashed = false);
  /// `tip` is shown on hovering.
  void dot(Point point, std::string_view colour, std::string_view tip);
  std::string svg() const;

  Point low() const { return low_; }
  Point high() const { return high_; }

 private:
  Point placed(Point point) const;

  int height_;
  Point low_;
  Point high_;
  std::string marks_;
};

/// Bars for the shares of values from 0 to 1 that fall in equal bins.
std::string histogram(std::span<const double> values);

struct Ray {
  std::string name;
  double weight = 0;  ///< From 0 to 1.
  std::string_view colour;
};

/// A node in the middle, and a line from each of the others whose width is its weight.
std::string star(std::string_view centre_colour, std::span<const Ray> rays);

}  // namespace flashgat::html

// Reads Python pickles as data. Nothing is imported, called or built: an object stays a record of its class's name,
// arguments and state, and only the few classes that data files use are let through.
#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

namespace flashgat {

struct PickleValue {
  enum class Kind : std::uint8_t {
    kNone,
    kInteger,   ///< Booleans too.
    kText,      ///< Bytes too.
    kSequence,  ///< A list or tuple.
    kDict,      ///< Also a defaultdict. `items` alternates keys and values.
    kClass,     ///< `text` is its name, without the module.
    kObject,    ///< `text` is its class, and `items` the arguments.
  };

  Kind kind = Kind::kNone;
  std::int64_t integer = 0;
  std::string_view text;
  std::vector<const PickleValue*> items;
  const PickleValue* state = nullptr;

  // Each of these throws Error if the value is of another kind, or lacks what is asked for.
  const PickleValue& as(Kind wanted) const;
  std::int64_t as_integer() const { return as(Kind::kInteger).integer; }
  const PickleValue& item(std::size_t index) const;
  const PickleValue& attribute(std::string_view name) const;
  const PickleValue& object_state() const;
};

/// Protocols 2 to 4. Values point into the bytes and at each other, perhaps in cycles.
class Pickle {
 public:
  /// Throws Error for a truncated or damaged pickle, or one that names any other class.
  explicit Pickle(std::string_view bytes);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;
  ~Pickle() = default;

  const PickleValue& root() const { return *root_; }

 private:
  std::deque<PickleValue> values_;
  const PickleValue* root_;
};

}  // namespace flashgat

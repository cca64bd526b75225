#pragma once

#include "atenc/DType.h"
#include "lib/import/archive/Json.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <list>
#include <optional>

/// The structure of an archive's `models/model.json`. Its strings and values point into the JSON.
namespace atenc::importer {

/// A value that the graph names, or a literal.
struct Item {
  // clang-format off
  enum class Kind : std::uint8_t {
    None, Tensor, Bool, Int, Float, Complex, String, DType, Device, Layout, MemoryFormat, Graph, Other
  };
  // clang-format on

  Kind kind = Kind::None;
  /// Empty for a literal.
  std::string_view name;
  Json literal;

  bool isNumber() const { return kind == Kind::Bool || kind == Kind::Int || kind == Kind::Float; }
};

struct Argument {
  std::string_view name;
  bool isList = false;
  /// Exactly one, unless it is a list.
  llvm::SmallVector<Item, 1> items;

  bool is(Item::Kind kind) const { return !isList && items.front().kind == kind; }
};

struct SourceLine {
  /// Empty if it is not known.
  std::string_view file;
  unsigned line = 0;

  /// Such as `model.py:12`, or empty.
  std::string str() const;
};

struct Graph;

struct Node {
  /// Without `torch.ops.`, such as `aten.add.Tensor` or `_operator.mul`.
  llvm::StringRef target;
  std::vector<Argument> inputs;
  /// With lists flattened.
  std::vector<Item> outputs;
  /// The arguments that are graphs, in order.
  std::vector<Graph> bodies;
  SourceLine source;
  /// What `torch.get_default_dtype()` was when it was traced, as far as that can be told.
  DType defaultDType = DType::F32;
  /// Whether it is a custom op that the host is to define.
  bool callsHost = false;

  const Argument *find(std::string_view name) const;
  /// The single item of an argument that must be there.
  const Item &item(std::string_view name) const;
};

struct Graph {
  std::vector<Item> inputs, outputs;
  std::vector<Node> nodes;
  Json json;

  /// What PyTorch recorded of a named value: a tensor's type or a number's expression. May be null.
  Json recorded(const Item &item) const;
  /// The dtype of a node's first result, if that is a tensor of a dtype that atenc has.
  std::optional<DType> recordedDType(const Node &node) const;
};

struct InputSpec {
  enum class Kind : std::uint8_t { User, Weight, Constant, Other };

  Kind kind = Kind::User;
  /// The name of a user's input, the key of a weight or constant, or else what the input is.
  std::string_view name;
};

struct OutputSpec {
  enum class Kind : std::uint8_t { User, Mutation, Other };

  Kind kind = Kind::User;
  /// For a mutation, the position of the graph's input that it writes to.
  std::size_t target = 0;
  /// PyTorch's name for the kind.
  std::string_view what;
};

struct ExportedProgram {
  /// Throws `Error`.
  explicit ExportedProgram(std::string_view json);
  ExportedProgram(ExportedProgram &&) = default;

  JsonDocument document;
  Graph graph;
  /// These parallel the graph's inputs and outputs.
  std::vector<InputSpec> inputs;
  std::vector<OutputSpec> outputs;
  /// Holds the names in `inputs` that the document lacks: see `unwrapSubclasses`.
  std::list<std::string> innerKeys;
  /// Each of these may be null.
  Json ranges, guards, callSignature, namedTupleFields;
};

/// The dtype for one of the archive's codes, if atenc has it.
std::optional<DType> dtypeOfCode(std::int64_t code);
/// Such as `f32` or `complex64`.
std::string nameOfDTypeCode(std::int64_t code);
/// Throws `Unsupported` for a dtype that atenc lacks.
DType dtypeOf(Json code);
bool isFloat8(Json code);
/// As `dtypeOf`, but u8 for the bits of a float8.
inline DType storedDTypeOf(Json code) { return isFloat8(code) ? DType::U8 : dtypeOf(code); }
std::string deviceOf(Json device);

inline constexpr std::int64_t stridedLayout = 7;

} // namespace atenc::importer

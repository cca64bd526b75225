#include "runtime/program/ProgramJson.h"

#include "runtime/base/Error.h"
#include "runtime/base/InputLimits.h"
#include "runtime/base/Memory.h"
#include "runtime/base/StridedCopy.h"
#include "runtime/base/Text.h"
#include "runtime/exec/SizeTable.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

namespace atenc::runtime {
namespace {

using nlohmann::json;

/// Calls `field(key, member)` for each member of a record: the one list that is both written and
/// read. `Record` is const when writing.
template <typename Record, typename Visitor>
void forEachField(Record &r, Visitor field) {
  using T = std::remove_const_t<Record>;
  if constexpr (std::is_same_v<T, Program>) {
    field("target", r.target);
    field("inputs", r.inputs);
    field("fixedFloats", r.fixedFloats);
    field("widenedSymbols", r.widenedSymbols);
    field("outputs", r.outputs);
    field("constants", r.constants);
    field("buffers", r.buffers);
    field("arenaBytes", r.arenaBytes);
    field("steps", r.steps);
    field("entries", r.code.entries);
    field("features", r.code.features);
    field("deviceEntries", r.deviceCode.entries);
    field("warnings", r.warnings);
    field("exampleInputs", r.exampleInputs);
    field("callSignature", r.callSignature);
    field("mesh", r.mesh);
  } else if constexpr (std::is_same_v<T, Mesh>) {
    field("ranks", r.ranks);
    field("rank", r.rank);
    field("inputs", r.inputs);
    field("outputs", r.outputs);
  } else if constexpr (std::is_same_v<T, Part>) {
    field("placement", r.placement.kind);
    field("dim", r.placement.dim);
    field("reduction", r.placement.reduction);
    field("wholeSize", r.wholeSize);
  } else if constexpr (std::is_same_v<T, Input>) {
    field("name", r.name);
    field("dtype", r.dtype);
    field("shape", r.shape);
    field("strides", r.strides);
    field("value", r.value);
    field("sizeHints", r.sizeHints);
    field("mutated", r.mutated);
    field("needsExactStrides", r.needsExactStrides);
    field("storageOffset", r.storageOffset);
    field("onDevice", r.onDevice);
  } else if constexpr (std::is_same_v<T, FixedFloat>) {
    field("name", r.name);
    field("value", r.value);
  } else if constexpr (std::is_same_v<T, Output>) {
    field("dtype", r.dtype);
    field("shape", r.shape);
    field("strides", r.strides);
    field("buffer", r.buffer);
    field("isNumber", r.isNumber);
    field("onDevice", r.onDevice);
  } else if constexpr (std::is_same_v<T, Constant>) {
    field("name", r.name);
    field("data", r.data);
    field("isState", r.isState);
    field("onDevice", r.onDevice);
  } else if constexpr (std::is_same_v<T, InputBuffer>) {
    field("input", r.input);
  } else if constexpr (std::is_same_v<T, ConstantBuffer>) {
    field("constant", r.constant);
  } else if constexpr (std::is_same_v<T, ArenaBuffer>) {
    field("offset", r.offset);
  } else if constexpr (std::is_same_v<T, Origin>) {
    field("op", r.op);
    field("source", r.source);
  } else if constexpr (std::is_same_v<T, Guard>) {
    field("condition", r.condition);
    field("message", r.message);
    field("origin", r.origin);
  } else if constexpr (std::is_same_v<T, Allocate>) {
    field("buffer", r.buffer);
    field("bytes", r.bytes);
    field("onDevice", r.onDevice);
  } else if constexpr (std::is_same_v<T, Transfer>) {
    field("toDevice", r.toDevice);
    field("parts", r.parts);
    field("origin", r.origin);
  } else if constexpr (std::is_same_v<T, Transfer::Part>) {
    field("from", r.from);
    field("to", r.to);
    field("bytes", r.bytes);
  } else if constexpr (std::is_same_v<T, Collective>) {
    field("collective", r.kind);
    field("from", r.from);
    field("to", r.to);
    field("dtype", r.dtype);
    field("reduction", r.reduction);
    field("bytes", r.bytes);
    field("fromPeriod", r.fromPeriod);
    field("fromChunk", r.fromChunk);
    field("toPeriod", r.toPeriod);
    field("toChunk", r.toChunk);
    field("origin", r.origin);
  } else if constexpr (std::is_same_v<T, Bind>) {
    field("symbol", r.symbol);
    field("buffer", r.buffer);
  } else if constexpr (std::is_same_v<T, Check>) {
    field("message", r.message);
    field("origin", r.origin);
  } else if constexpr (std::is_same_v<T, Phase>) {
    field("entry", r.entry);
    field("tasks", r.tasks);
    field("cycles", r.cycles);
  } else if constexpr (std::is_same_v<T, Launch>) {
    field("phases", r.phases);
    field("buffers", r.buffers);
    field("sizes", r.sizes);
    field("sharedBytes", r.sharedBytes);
    field("threadBytes", r.threadBytes);
    field("runsWithNext", r.runsWithNext);
    field("flops", r.flops);
    field("bytes", r.bytes);
    field("checks", r.checks);
    field("onDevice", r.onDevice);
    field("origin", r.origin);
  } else if constexpr (std::is_same_v<T, Forward>) {
    field("from", r.from);
    field("to", r.to);
  } else if constexpr (std::is_same_v<T, Release>) {
    field("buffer", r.buffer);
  } else if constexpr (std::is_same_v<T, Define>) {
    field("symbol", r.symbol);
    field("value", r.value);
  } else if constexpr (std::is_same_v<T, Branch>) {
    field("condition", r.condition);
    field("ifTrue", r.ifTrue);
    field("ifFalse", r.ifFalse);
  } else if constexpr (std::is_same_v<T, Loop>) {
    field("test", r.test);
    field("condition", r.condition);
    field("body", r.body);
  } else {
    static_assert(std::is_empty_v<T>, "this record's fields are not listed");
  }
}

/// The name of each alternative of a variant, in order.
template <typename Variant>
constexpr std::array<std::string_view, std::variant_size_v<Variant>> kindNames{};
template <>
constexpr std::array<std::string_view, std::variant_size_v<Buffer>> kindNames<Buffer>{
    "input", "constant", "arena", "allocated"};
template <>
constexpr std::array<std::string_view, std::variant_size_v<Step>> kindNames<Step>{
    "guard",  "allocate", "bind", "launch",   "forward",   "release",
    "define", "branch",   "loop", "transfer", "collective"};
static_assert(!kindNames<Buffer>.back().empty() && !kindNames<Step>.back().empty());

/// The name of each value of an enumeration, in order.
constexpr std::array<std::string_view, 3> namesOf(Placement::Kind) {
  return {"replicate", "shard", "partial"};
}
constexpr auto namesOf(Placement::Reduction) { return Placement::reductionNames; }
constexpr auto namesOf(Collective::Kind) { return Collective::kindNames; }

template <typename T>
concept Named = requires(T value) { namesOf(value); };

template <typename T>
concept Plain = std::is_integral_v<T> || std::is_same_v<T, std::string>;

/// The name that `applyFunction` knows.
const char *functionName(Atom::Kind kind) {
  switch (kind) {
  case Atom::Kind::FloorDiv:
    return "floordiv";
  case Atom::Kind::Mod:
    return "mod";
  case Atom::Kind::Min:
    return "min";
  case Atom::Kind::Max:
    return "max";
  case Atom::Kind::Equal:
    return "eq";
  case Atom::Kind::LessEqual:
    return "le";
  case Atom::Kind::Symbol:
  case Atom::Kind::Index:
    break;
  }
  fail(StatusCode::Internal, "internal error: a plan holds a loop index");
}

class Encoder {
public:
  EncodedProgram encode(const Program &program) && {
    json plan = write(program);
    plan["expressions"] = std::move(expressions_);
    return {plan.dump(-1, ' ', false, json::error_handler_t::replace), std::move(data_)};
  }

private:
  template <typename Record>
  json write(const Record &record) {
    json object = json::object();
    forEachField(record, [&](const char *key, const auto &field) { object[key] = write(field); });
    return object;
  }

  template <Plain T>
  json write(const T &value) {
    return value;
  }

  template <Named T>
  json write(const T &value) {
    return namesOf(value)[static_cast<std::size_t>(value)];
  }

  template <typename T>
  json write(const std::vector<T> &values) {
    json list = json::array();
    for (const T &value : values)
      list.push_back(write(value));
    return list;
  }

  template <typename... Ts>
  json write(const std::variant<Ts...> &value) {
    json object = std::visit([&](const auto &each) { return write(each); }, value);
    object["kind"] = kindNames<std::variant<Ts...>>[value.index()];
    return object;
  }

  json write(const std::optional<SymInt> &value) { return value ? write(*value) : json(); }

  static json write(const Origin &origin) {
    return {{"op", origin.op}, {"source", withoutFolders(origin.source)}};
  }

  static json write(DType dtype) { return nameOf(dtype); }

  json write(const Blob &blob) {
    json place = {{"offset", dataBytes_}, {"bytes", blob.bytes.size()}};
    data_.push_back(blob);
    dataBytes_ += aligned(std::ssize(blob.bytes));
    return place;
  }

  json write(const Tensor &tensor) {
    Blob blob{memoryOf(tensor), tensor.owner()};
    if (!tensor.isContiguous()) {
      // Whatever lies between the elements must not reach the file.
      blob.owner = allocateHost(std::ssize(blob.bytes));
      blob.bytes = {static_cast<std::byte *>(blob.owner.get()), blob.bytes.size()};
      std::memset(blob.bytes.data(), 0, blob.bytes.size());
      copyStrided(tensor, orThrow(Tensor::view(blob.bytes.data(), tensor.dtype(), tensor.shape(),
                                               tensor.strides())));
    }
    return {{"dtype", write(tensor.dtype())},
            {"shape", tensor.shape()},
            {"strides", tensor.strides()},
            {"data", write(blob)}};
  }

  json write(const SymInt &value) {
    if (value.isConstant())
      return value.offset();
    auto known = sums_.find(value);
    if (known == sums_.end())
      known = sums_.emplace(value, value.atom() ? intern(*value.atom()) : internSum(value)).first;
    return json::array({known->second});
  }

  std::size_t internSum(const SymInt &value) {
    json terms = json::array();
    for (const Term &term : value.terms()) {
      json product = json::array({term.coefficient});
      for (const std::shared_ptr<const Atom> &factor : term.factors)
        product.push_back(json::array({intern(*factor)}));
      terms.push_back(std::move(product));
    }
    return internJson({{"offset", value.offset()}, {"terms", std::move(terms)}});
  }

  std::size_t intern(const Atom &atom) {
    if (atom.kind == Atom::Kind::Symbol)
      return internJson({{"symbol", atom.name}, {"min", atom.range.min}, {"max", atom.range.max}});
    return internJson({{"function", functionName(atom.kind)},
                       {"lhs", write(atom.lhs)},
                       {"rhs", write(atom.rhs)}});
  }

  std::size_t internJson(const json &expression) {
    auto [entry, isNew] = positions_.try_emplace(expression.dump(), expressions_.size());
    if (isNew)
      expressions_.push_back(expression);
    return entry->second;
  }

  json expressions_ = json::array();
  std::unordered_map<std::string, std::size_t> positions_;
  std::unordered_map<SymInt, std::size_t, SymIntHash> sums_;
  std::vector<Blob> data_;
  std::int64_t dataBytes_ = 0;
};

template <typename... Parts>
[[noreturn]] void invalid(const Parts &...parts) {
  fail(StatusCode::InvalidModel, "invalid plan: ", parts...);
}

class Decoder {
public:
  explicit Decoder(const Blob &data) : data_(data) {}

  Program decode(const json &plan) && {
    for (const json &expression : listIn(plan.at("expressions")))
      expressions_.push_back(readExpression(expression));
    return get<Program>(plan);
  }

private:
  static const json::array_t &listIn(const json &list) {
    return list.get_ref<const json::array_t &>();
  }

  template <typename T>
  T get(const json &source) {
    if constexpr (std::is_same_v<T, Tensor>) {
      return readTensor(source);
    } else {
      T value{};
      read(source, value);
      return value;
    }
  }

  template <typename Record>
  void read(const json &object, Record &record) {
    forEachField(record, [&](const char *key, auto &field) { read(object.at(key), field); });
  }

  template <Plain T>
  void read(const json &source, T &value) {
    if (source.is_number_float())
      invalid("expects an integer, but there is ", source.get<double>());
    source.get_to(value);
  }

  template <Named T>
  void read(const json &source, T &value) {
    auto names = namesOf(value);
    auto found = std::ranges::find(names, get<std::string>(source));
    if (found == names.end())
      fail(StatusCode::Unsupported, "unsupported ", source, " in the plan; use a newer atenc");
    value = static_cast<T>(found - names.begin());
  }

  template <typename T>
  void read(const json &list, std::vector<T> &values) {
    for (const json &element : listIn(list))
      values.push_back(get<T>(element));
  }

  template <typename... Ts>
  void read(const json &object, std::variant<Ts...> &value) {
    auto kind = get<std::string>(object.at("kind"));
    const std::string_view *name = kindNames<std::variant<Ts...>>.data();
    bool isKnown = ((*name++ == kind && (value = get<Ts>(object), true)) || ...);
    if (!isKnown)
      fail(StatusCode::Unsupported, "unsupported '", kind, "' in the plan; use a newer atenc");
  }

  void read(const json &source, std::optional<SymInt> &value) {
    if (!source.is_null())
      value = get<SymInt>(source);
  }

  void read(const json &source, DType &dtype) {
    auto name = get<std::string>(source);
    std::optional<DType> named = dtypeNamed(name);
    if (!named)
      fail(StatusCode::Unsupported, "unsupported dtype '", name, "'; use a newer atenc");
    dtype = *named;
  }

  void read(const json &place, Blob &blob) {
    auto offset = get<std::size_t>(place.at("offset")), bytes = get<std::size_t>(place.at("bytes"));
    std::size_t size = data_.bytes.size();
    if (offset % alignment != 0 || offset > size || bytes > size - offset)
      invalid(bytes, " bytes at offset ", offset, " are not a block of the ", size, " of data");
    blob = {data_.bytes.subspan(offset, bytes), data_.owner};
  }

  Tensor readTensor(const json &object) {
    using List = std::vector<std::int64_t>;
    auto blob = get<Blob>(object.at("data"));
    Result<Tensor> tensor =
        Tensor::view(blob.bytes.data(), get<DType>(object.at("dtype")),
                     get<List>(object.at("shape")), get<List>(object.at("strides")), blob.owner);
    if (!tensor || memoryOf(*tensor).size() != blob.bytes.size())
      invalid("an example input does not match its ", blob.bytes.size(), " bytes");
    return *std::move(tensor);
  }

  void read(const json &source, SymInt &value) {
    if (!source.is_array()) {
      value = get<std::int64_t>(source);
      return;
    }
    auto position = get<std::size_t>(source.at(0));
    if (position >= expressions_.size())
      invalid("expression ", position, " is used before it is defined");
    value = expressions_[position];
  }

  SymInt readExpression(const json &object) {
    if (object.contains("symbol")) {
      Range range{get<std::int64_t>(object.at("min")), get<std::int64_t>(object.at("max"))};
      if (range.min > range.max)
        invalid("a symbol's range is empty");
      return SymInt::symbol(get<std::string>(object.at("symbol")), range);
    }
    if (object.contains("function")) {
      auto name = get<std::string>(object.at("function"));
      std::optional<SymInt> value =
          applyFunction(name, get<SymInt>(object.at("lhs")), get<SymInt>(object.at("rhs")));
      if (!value)
        invalid("there is no function '", name, "'");
      return *value;
    }
    auto sum = get<SymInt>(object.at("offset"));
    for (const json &factors : listIn(object.at("terms")))
      sum += numel(get<Shape>(factors));
    return sum;
  }

  const Blob &data_;
  std::vector<SymInt> expressions_;
};

} // namespace

EncodedProgram encodeProgram(const Program &program) { return Encoder().encode(program); }

Program decodeProgram(std::string_view plan, const Blob &data) {
  limits::checkJson(plan, "the plan");
  try {
    return Decoder(data).decode(json::parse(plan));
  } catch (const json::exception &error) {
    invalid(error.what());
  }
}

} // namespace atenc::runtime

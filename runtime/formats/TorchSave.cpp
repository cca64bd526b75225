#include "runtime/formats/TorchSave.h"

#include "runtime/formats/ByteReader.h"

#include <algorithm>

namespace atenc::runtime {
namespace {

using Kind = Pickled::Kind;

void expectPlain(bool isPlain) {
  if (!isPlain)
    fail(StatusCode::Unsupported,
         "unsupported: a tensor that is not plain data, such as a sparse, ",
         "quantised or meta tensor, a subclass or a negated view");
}

const Pickled &itemOf(const Pickled &value, std::size_t position) {
  expectPlain(position < value.items.size());
  return *value.items[position];
}

std::int64_t integerOf(const Pickled &value) {
  expectPlain(value.kind == Kind::Int);
  return value.integer;
}

std::vector<std::int64_t> integersOf(const Pickled &value) {
  std::vector<std::int64_t> integers;
  for (const Pickled *item : value.items)
    integers.push_back(integerOf(*item));
  return integers;
}

/// `name` is a storage class or, for a dtype that has none, the dtype's own name.
DType typeNamed(std::string_view name) {
  using enum DType;
  static const std::map<std::string_view, DType> types{{"BoolStorage", Bool},
                                                       {"ByteStorage", U8},
                                                       {"CharStorage", I8},
                                                       {"ShortStorage", I16},
                                                       {"IntStorage", I32},
                                                       {"LongStorage", I64},
                                                       {"HalfStorage", F16},
                                                       {"BFloat16Storage", BF16},
                                                       {"FloatStorage", F32},
                                                       {"DoubleStorage", F64},
                                                       {"uint16", U16},
                                                       {"uint32", U32},
                                                       {"uint64", U64},
                                                       {"complex32", Complex32},
                                                       {"ComplexFloatStorage", Complex64},
                                                       {"ComplexDoubleStorage", Complex128}};
  auto found = types.find(name);
  if (found == types.end())
    fail(StatusCode::Unsupported, "unsupported dtype ", name.substr(0, name.rfind("Storage")));
  return found->second;
}

/// Lists the leaves of a pickle, which may share values or form cycles.
class Flattener {
public:
  explicit Flattener(Zip zip) : file_(std::make_shared<TorchSave>(std::move(zip))) {}

  StoredTensors run() && {
    add(file_->root(), "", 0);
    return std::move(leaves_);
  }

private:
  void add(const Pickled &value, const std::string &name, int depth) {
    limits::expectAtMost(200, "levels of nested containers", depth);
    limits::expectAtMost(limits::pickleSteps, "values in a pickle", ++visits_);
    limits::expectAtMost(limits::documentBytes, "bytes of names", nameBytes_ += name.size());
    if (TorchSave::isTensor(value))
      return addLeaf(name, [file = file_, &value] { return file->tensorOf(value); });
    if (value.kind == Kind::Int)
      return addLeaf(name, [number = value.integer] { return scalarTensor(DType::I64, number); });
    if (value.kind == Kind::Float)
      return addLeaf(name, [number = value.real] { return scalarTensor(DType::F64, number); });

    auto child = [&](const auto &key) { return concat(name, name.empty() ? "" : "_", key); };
    for (auto [key, member] : value.members)
      add(*member, key->kind == Kind::Int ? child(key->integer) : child(key->text), depth + 1);
    // A `UserDict`, such as what a tokenizer returns, has its items in this attribute.
    for (auto [key, attribute] : value.attributes)
      if (key->text == "data" && attribute->kind == Kind::Dict)
        add(*attribute, name, depth + 1);
    if (value.kind == Kind::Sequence)
      for (std::size_t i = 0; i < value.items.size(); ++i)
        add(*value.items[i], name.empty() ? "" : child(i), depth + 1);
  }

  void addLeaf(const std::string &name, std::function<Tensor()> read) {
    leaves_.push_back({name.empty() ? concat("arr_", positions_++) : name, std::move(read)});
  }

  std::shared_ptr<TorchSave> file_;
  StoredTensors leaves_;
  std::uint64_t positions_ = 0, visits_ = 0, nameBytes_ = 0;
};

} // namespace

TorchSave::TorchSave(Zip zip)
    : zip_(std::move(zip)), document_(zip_.readDocument("data.pkl")), pickle_(document_.bytes) {
  if (zip_.contains("byteorder") && textOf(zip_.readDocument("byteorder").bytes) != "little")
    fail(StatusCode::Unsupported, "unsupported: a file from a big-endian machine");
}

TorchSave TorchSave::nestedIn(const Blob &entry) {
  // Allow no expansion: `torch.save` does not compress, and the outer archive may have expanded.
  Zip zip(InputFile(entry), /*unpackedBytesPerByte=*/1);
  zip.enterFolderOf("data.pkl");
  return TorchSave(std::move(zip));
}

const Pickled &TorchSave::attributeOf(const Pickled &subclass, std::string_view name) {
  // The arguments are a function, the class, the function's arguments and the attributes.
  if (subclass.text == "_rebuild_from_type_v2")
    for (auto [key, value] : itemOf(subclass, 3).members)
      if (key->text == name)
        return *value;
  fail(StatusCode::Unsupported, "unsupported: a tensor subclass that does not store '", name,
       "' as an attribute");
}

bool TorchSave::isTensor(const Pickled &value) {
  return value.kind == Kind::Object && value.text.starts_with("_rebuild_");
}

Tensor TorchSave::tensorOf(const Pickled &value, bool takesFloat8) {
  const Pickled *call = value.text.starts_with("_rebuild_parameter") ? &itemOf(value, 0) : &value;
  std::string_view function = call->text;
  // A tensor with Python attributes, which a dynamic export leaves on its inputs, is wrapped.
  if (function == "_rebuild_from_type_v2") {
    expectPlain(itemOf(*call, 1).text == "Tensor");
    function = itemOf(*call, 0).text;
    call = &itemOf(*call, 2);
  }
  // The arguments are ("storage", class, key, ...), offset, sizes, strides, requires_grad, hooks,
  // and in the third version a dtype. One more would mark a negated or a conjugate view.
  bool namesDType = function == "_rebuild_tensor_v3";
  expectPlain((namesDType || function == "_rebuild_tensor_v2") &&
              call->items.size() <= (namesDType ? 7 : 6));
  const Pickled &storage = itemOf(*call, 0);
  std::string_view name = namesDType ? itemOf(*call, 6).text : itemOf(storage, 1).text;
  DType dtype = takesFloat8 && name.starts_with("float8_") ? DType::U8 : typeNamed(name);
  return viewOfStorage(zip_.read(concat("data/", itemOf(storage, 2).text)), dtype,
                       integersOf(itemOf(*call, 2)), integersOf(itemOf(*call, 3)),
                       integerOf(itemOf(*call, 1)));
}

StoredTensors listTorchSave(Zip zip) { return Flattener(std::move(zip)).run(); }

} // namespace atenc::runtime

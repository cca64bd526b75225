#pragma once

#include "runtime/formats/Pickle.h"
#include "runtime/formats/StoredTensor.h"
#include "runtime/formats/Zip.h"

namespace atenc::runtime {

/// What `torch.save` wrote: a pickle, and the storages of its tensors. Methods throw `Error`.
class TorchSave {
public:
  /// `zip` has `data.pkl` in its current folder.
  explicit TorchSave(Zip zip);

  /// For a file that is an entry of another archive.
  static TorchSave nestedIn(const Blob &entry);

  const Pickled &root() const { return pickle_.root(); }

  /// Whether the value is a tensor or a parameter, of whatever kind.
  static bool isTensor(const Pickled &value);
  /// An attribute of a tensor subclass. Throws `Unsupported` if it has none of that name.
  static const Pickled &attributeOf(const Pickled &subclass, std::string_view name);
  /// With its strides. Throws `Unsupported` unless it is a dense tensor that has data.
  /// With `takesFloat8`, such a tensor comes as the u8 of its bits.
  Tensor tensorOf(const Pickled &value, bool takesFloat8 = false);

private:
  Zip zip_;
  /// What `pickle_` views.
  Blob document_;
  Pickle pickle_;
};

/// The tensors and numbers in such a file, at any depth. They are named as `torch.export` names
/// nested inputs, such as `pair_mask` or `rows_0`. Those under no key are `arr_0`, `arr_1` and so
/// on.
StoredTensors listTorchSave(Zip zip);

} // namespace atenc::runtime

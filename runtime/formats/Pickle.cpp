#include "runtime/formats/Pickle.h"

#include "runtime/base/InputLimits.h"
#include "runtime/formats/ByteReader.h"

#include <bit>
#include <map>

namespace atenc::runtime {
namespace {

using Kind = Pickled::Kind;
using Items = std::vector<const Pickled *>;

/// The names are those in Python's `pickle` module, where they are upper case.
// clang-format off
enum class Opcode : std::uint8_t {
  Proto = 0x80, Stop = '.', Mark = '(',
  None = 'N', NewTrue = 0x88, NewFalse = 0x89, BinFloat = 'G', BinUnicode = 'X',
  BinInt = 'J', BinInt1 = 'K', BinInt2 = 'M', Long1 = 0x8a,
  EmptyTuple = ')', Tuple = 't', Tuple1 = 0x85, Tuple2 = 0x86, Tuple3 = 0x87,
  EmptyList = ']', Append = 'a', Appends = 'e', EmptyDict = '}', SetItem = 's', SetItems = 'u',
  Global = 'c', Reduce = 'R', NewObj = 0x81, Build = 'b', BinPersId = 'Q',
  BinPut = 'q', LongBinPut = 'r', BinGet = 'h', LongBinGet = 'j',
  Frame = 0x95, Memoize = 0x94, ShortBinUnicode = 0x8c, StackGlobal = 0x93,
  ShortBinBytes = 'C', BinBytes = 'B',
};
// clang-format on

class Unpickler {
public:
  Unpickler(std::span<std::byte> bytes, std::deque<Pickled> &values)
      : reader_(bytes, "a pickle"), values_(values),
        // Limits copying: with memoized values, a few bytes could otherwise copy many items.
        copyBudget_(16 * std::min<std::size_t>(bytes.size(), limits::pickleSteps)) {}

  const Pickled *run() {
    for (std::uint64_t steps = 1;; ++steps) {
      limits::expectAtMost(limits::pickleSteps, "steps in a pickle", steps);
      auto opcode = static_cast<Opcode>(reader_.integer(1));
      if (opcode == Opcode::Stop)
        return &top();
      if (!pushScalar(opcode) && !build(opcode) && !keepBooks(opcode))
        fail(StatusCode::Unsupported, "unsupported: pickle opcode ", static_cast<int>(opcode));
    }
  }

private:
  bool pushScalar(Opcode opcode) {
    switch (opcode) {
    case Opcode::None:
      return push({});
    case Opcode::NewTrue:
    case Opcode::NewFalse:
      return push({Kind::Int, opcode == Opcode::NewTrue});
    case Opcode::BinInt1:
    case Opcode::BinInt2:
      return push({Kind::Int,
                   static_cast<std::int64_t>(reader_.integer(opcode == Opcode::BinInt1 ? 1 : 2))});
    case Opcode::BinInt:
      return pushSigned(4);
    case Opcode::Long1:
      return pushSigned(reader_.integer(1));
    case Opcode::BinFloat:
      return push({.kind = Kind::Float,
                   .real = std::bit_cast<double>(__builtin_bswap64(reader_.integer(8)))});
    case Opcode::BinUnicode:
    case Opcode::BinBytes:
      return push({.kind = Kind::String, .text = reader_.text(reader_.integer(4))});
    case Opcode::ShortBinUnicode:
    case Opcode::ShortBinBytes:
      return push({.kind = Kind::String, .text = reader_.text(reader_.integer(1))});
    case Opcode::StackGlobal:
      return push({.kind = Kind::Global, .text = pop(2)[1]->text});
    case Opcode::Global:
      reader_.line();
      return push({.kind = Kind::Global, .text = reader_.line()});
    default:
      return false;
    }
  }

  bool build(Opcode opcode) {
    switch (opcode) {
    case Opcode::EmptyTuple:
    case Opcode::EmptyList:
      return push({Kind::Sequence});
    case Opcode::EmptyDict:
      return push({Kind::Dict});
    case Opcode::Tuple:
      return push({.kind = Kind::Sequence, .items = popToMark()});
    case Opcode::Tuple1:
    case Opcode::Tuple2:
    case Opcode::Tuple3:
      return push({.kind = Kind::Sequence,
                   .items = pop(static_cast<int>(opcode) - static_cast<int>(Opcode::Tuple1) + 1)});
    case Opcode::Append:
    case Opcode::Appends:
      for (const Pickled *item : opcode == Opcode::Append ? pop(1) : popToMark())
        top().items.push_back(item);
      return true;
    case Opcode::SetItem:
    case Opcode::SetItems:
      setMembers(opcode == Opcode::SetItem ? pop(2) : popToMark());
      return true;
    case Opcode::Build:
      for (const auto &member : copyOf(pop(1)[0]->members))
        top().attributes.push_back(member);
      return true;
    case Opcode::Reduce:
    case Opcode::NewObj: {
      Items call = pop(2);
      return push({.kind = Kind::Object, .text = call[0]->text, .items = copyOf(call[1]->items)});
    }
    case Opcode::BinPersId:
      return push({.kind = Kind::Reference, .items = copyOf(pop(1)[0]->items)});
    default:
      return false;
    }
  }

  bool keepBooks(Opcode opcode) {
    switch (opcode) {
    case Opcode::Proto:
      reader_.take(1);
      return true;
    case Opcode::Frame:
      reader_.take(8);
      return true;
    case Opcode::Memoize:
      memo_.emplace(memo_.size(), &top());
      return true;
    case Opcode::Mark:
      marks_.push_back(stack_.size());
      return true;
    case Opcode::BinPut:
    case Opcode::LongBinPut:
      memo_[reader_.integer(opcode == Opcode::BinPut ? 1 : 4)] = &top();
      return true;
    case Opcode::BinGet:
    case Opcode::LongBinGet:
      stack_.push_back(memo_[reader_.integer(opcode == Opcode::BinGet ? 1 : 4)]);
      if (!stack_.back())
        damagedFile("a pickle refers to a value that it has not stored");
      return true;
    default:
      return false;
    }
  }

  bool push(Pickled value) {
    stack_.push_back(&values_.emplace_back(std::move(value)));
    return true;
  }

  bool pushSigned(std::size_t bytes) {
    if (bytes > 8)
      fail(StatusCode::Unsupported, "unsupported: a pickled integer of more than 64 bits");
    std::size_t spare = (64 - (8 * bytes)) % 64;
    return push({Kind::Int, static_cast<std::int64_t>(reader_.integer(bytes) << spare) >> spare});
  }

  void expectOnStack(std::size_t count) const {
    if (count > stack_.size())
      damagedFile("a pickle takes more values than it has made");
  }

  Pickled &top() {
    expectOnStack(1);
    return *stack_.back();
  }

  Items pop(std::size_t count) {
    expectOnStack(count);
    Items items(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  Items popToMark() {
    if (marks_.empty() || marks_.back() > stack_.size())
      damagedFile("a pickle ends a group that it has not begun");
    std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop(count);
  }

  void setMembers(const Items &keysAndValues) {
    if (keysAndValues.size() % 2 != 0)
      damagedFile("a pickle has a key without a value");
    for (std::size_t i = 0; i < keysAndValues.size(); i += 2)
      top().members.emplace_back(keysAndValues[i], keysAndValues[i + 1]);
  }

  template <typename T>
  std::vector<T> copyOf(const std::vector<T> &items) {
    if (items.size() > copyBudget_)
      damagedFile("a pickle expands to far more than its size");
    copyBudget_ -= items.size();
    return items;
  }

  ByteReader reader_;
  std::deque<Pickled> &values_;
  std::size_t copyBudget_;
  std::vector<Pickled *> stack_;
  std::vector<std::size_t> marks_;
  std::map<std::uint64_t, Pickled *> memo_;
};

} // namespace

Pickle::Pickle(std::span<std::byte> bytes) : root_(Unpickler(bytes, values_).run()) {}

} // namespace atenc::runtime

// Runs eight conversations at once on the file that `generate.py --save` writes. Each continues the
// same prompt from a seed of its own, and prints a line of token ids.

#include <atenc/Executable.h>

#include <charconv>
#include <cstring>
#include <future>
#include <iostream>

namespace {

using atenc::DType;
using atenc::Tensor;

constexpr int conversations = 8, tokensEach = 32;

template <typename T>
T valueOf(atenc::Result<T> result) {
  if (!result)
    throw std::runtime_error(result.status().message());
  return *std::move(result);
}

std::vector<std::int64_t> converse(atenc::Session session, Tensor logits) {
  float temperature = 0.8F, topP = 0.9F;
  Tensor temperatureInput = valueOf(Tensor::view(&temperature, DType::F32, {}));
  Tensor topPInput = valueOf(Tensor::view(&topP, DType::F32, {}));
  std::vector<std::int64_t> tokens;
  while (tokens.size() < tokensEach) {
    Tensor token = valueOf(session.run("sample", {{logits, temperatureInput, topPInput}})).front();
    tokens.push_back(*token.data<std::int64_t>());
    logits = valueOf(session.run("next", {{token}})).front();
  }
  return tokens;
}

void run(const char *path, std::vector<std::int64_t> prompt) {
  atenc::Executable model = valueOf(atenc::Executable::load(path));

  // The prompt is read once. A fork would draw the same tokens as its parent, so each conversation
  // is a new session that takes over the cache and keeps its own random state.
  atenc::Session reader = valueOf(model.session());
  Tensor tokens = valueOf(Tensor::view(prompt.data(), DType::I64, {1, std::ssize(prompt)}));
  Tensor logits = valueOf(reader.run("prompt", {{tokens}})).front();
  atenc::State cache = valueOf(reader.state());
  cache.erase("random state");

  std::vector<std::future<std::vector<std::int64_t>>> replies;
  for (int seed = 0; seed < conversations; ++seed) {
    atenc::Session session = valueOf(model.session(seed));
    if (atenc::Status loaded = session.loadState(cache); !loaded)
      throw std::runtime_error(loaded.message());
    replies.push_back(std::async(std::launch::async, converse, session, logits));
  }
  for (auto &reply : replies) {
    for (std::int64_t token : reply.get())
      std::cout << token << ' ';
    std::cout << '\n';
  }
}

} // namespace

int main(int argc, char **argv) {
  std::vector<std::int64_t> prompt;
  for (int word = 2; word < argc; ++word) {
    const char *end = argv[word] + std::strlen(argv[word]);
    auto [stop, error] = std::from_chars(argv[word], end, prompt.emplace_back());
    if (stop != end || error != std::errc()) {
      prompt.clear();
      break;
    }
  }
  if (prompt.empty()) {
    std::cerr << "usage: conversations MODEL.atenc TOKEN_ID...\n";
    return 2;
  }
  try {
    run(argv[1], prompt);
  } catch (const std::exception &error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}

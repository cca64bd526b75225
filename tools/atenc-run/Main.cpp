#include "tools/common/RunCommand.h"

int main(int argc, char **argv) {
  using namespace atenc::tools;
  std::vector<std::string> words(argv + 1, argv + argc);
  return execute(runCommand("atenc-run", "model.atenc", loadCompiled), words);
}

// compile-in-cpp MODEL.pt2 OUT.atenc

#include <atenc/Compiler.h>

#include <iostream>

static atenc::Status compile(const char *from, const char *to) {
  auto model = atenc::Model::load(from);
  auto executable = model ? atenc::compile(*model) : model.status();
  return executable ? executable->save(to, {.keepExampleInputs = true}) : executable.status();
}

int main(int, char **argv) {
  atenc::Status status = compile(argv[1], argv[2]);
  std::cerr << status.message();
  return !status;
}

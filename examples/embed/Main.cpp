// Compiles a model in this process, and runs it on the program's own memory: embed splice.mlir

#include <atenc/Compiler.h>

#include <cstdlib>
#include <iostream>

template <typename T>
static T orExit(atenc::Result<T> result) {
  if (!result) {
    std::cerr << "error: " << result.status().message() << '\n';
    std::exit(1);
  }
  return *std::move(result);
}

int main(int argc, char **argv) {
  if (argc != 2) {
    std::cerr << "usage: embed splice.mlir\n";
    return 2;
  }
  atenc::Model model = orExit(atenc::Model::load(argv[1]));
  atenc::Executable splice = orExit(atenc::compile(model, {.target = "cpu"}));

  float x[] = {0, 1, 2, 3, 4, 5};
  bool mask[] = {false, true, true, false, true, false};
  float source[] = {10, 20, 30};
  std::array inputs{orExit(atenc::Tensor::view(x, atenc::DType::F32, {6})),
                    orExit(atenc::Tensor::view(mask, atenc::DType::Bool, {6})),
                    orExit(atenc::Tensor::view(source, atenc::DType::F32, {3}))};

  atenc::Tensor result = orExit(splice.run(inputs))[0];
  for (std::int64_t i = 0; i < result.numel(); ++i)
    std::cout << (i ? " " : "") << result.data<float>()[i];
  std::cout << '\n';
}

// Defines the custom op of test_custom_ops.py.
#include <atenc/c.h>

#include <stddef.h>

static const char *affine(void *context, const AtencTensors *arguments,
                          const AtencTensors *results) {
  (void)context;
  const float *x = arguments->items[0].data;
  double factor = *(const double *)arguments->items[1].data;
  float *y = results->items[0].data;
  for (int64_t i = 0; i < results->items[0].shape[0]; ++i) {
    if (x[i] > 100)
      return "expects at most 100";
    y[i] = (float)(factor * x[i]) + 1;
  }
  return NULL;
}

AtencError *atencPlugin(AtencError *(*registerFunction)(const char *, AtencFunction, void *)) {
  return registerFunction("elsewhere::affine", affine, NULL);
}
